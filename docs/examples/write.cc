// Lists the profiles, prints the threads, and saves the heap for pprof.
#include <iostream>
#include <proftop.h>
#include <unistd.h>
#include <vector>

int main() {
    proftop_start(nullptr);
    std::vector<char> table(64 << 20);

    for (size_t i = 0; proftop_profile *profile = proftop_profile_at(i); i++)
        std::cout << proftop_profile_name(profile) << ' ' << proftop_profile_count(profile) << '\n';
    std::cout.flush();

    proftop_write(proftop_lookup("threads"), PROFTOP_TEXT, STDOUT_FILENO);
    return proftop_write_file(proftop_lookup("heap"), "heap.pb.gz") != PROFTOP_OK;
}
