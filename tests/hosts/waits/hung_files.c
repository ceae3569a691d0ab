/* Mounts a FUSE file system on "hung", in a mount namespace of its own, and opens a file on it.
 * The server then stops answering, and threads block in a read and in a look-up. Needs root. */
#include "../host.h"

#include <fcntl.h>
#include <linux/fuse.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/uio.h>

static void reply(int device, const struct fuse_in_header *request, void *body, size_t size) {
    struct fuse_out_header header = {sizeof header + size, 0, request->unique};
    CHECK(writev(device, (struct iovec[]){{&header, sizeof header}, {body, size}}, 2) > 0, "%m");
}

/* Later requests are left unread, so a signal can still kill those who made them. */
static void serve_until_open(int device) {
    static uint64_t words[FUSE_MIN_READ_BUFFER];
    const struct fuse_in_header *request = (const void *)words;
    struct fuse_init_out init = {FUSE_KERNEL_VERSION, FUSE_KERNEL_MINOR_VERSION};
    struct fuse_entry_out entry = {2, .attr = {.ino = 2, .size = 9, .mode = S_IFREG | 0644}};
    struct fuse_open_out opened = {.open_flags = FOPEN_DIRECT_IO};
    do {
        CHECK(read(device, words, sizeof words) > 0, "read: %m");
        if (request->opcode == FUSE_INIT)
            reply(device, request, &init, sizeof init);
        else if (request->opcode == FUSE_LOOKUP)
            reply(device, request, &entry, sizeof entry);
        else
            CHECK(request->opcode == FUSE_OPEN, "request %u", request->opcode);
    } while (request->opcode != FUSE_OPEN);
    reply(device, request, &opened, sizeof opened);
    for (;;)
        pause();
}

static void *look_up(void *unused) {
    prctl(PR_SET_NAME, "stat");
    stat("hung/other", &(struct stat){0});
    return unused;
}

int main(void) {
    char options[64], byte;
    int device = open("/dev/fuse", O_RDWR);
    snprintf(options, sizeof options, "fd=%d,rootmode=40000,user_id=0,group_id=0", device);
    CHECK(mkdir("hung", 0755) == 0 && unshare(CLONE_NEWNS) == 0 &&
              mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
              mount("hung", "hung", "fuse", 0, options) == 0,
          "cannot mount: %m");
    if (fork() == 0)
        serve_until_open(device);
    close(device);
    int fd = open("hung/data", O_RDONLY);
    CHECK(fd >= 0, "open: %m");
    start(look_up, NULL);
    prctl(PR_SET_NAME, "read");
    return read(fd, &byte, 1) >= 0;
}
