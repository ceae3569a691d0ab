# Reads hook_table.h. With -v make=versions it prints a script for the linker, and with
# -v make=manual the list of hooked functions, in roff. -v has_old_versions=no is for a processor
# whose glibc never had the older functions that a LAZY row's version keeps out.

/^#define HOOK_TABLE/ { is_in_table = 1; next }
!is_in_table { next }
!/\\$/ { is_in_table = 0 }

/\/\*/ {
    gsub(/^ *\/\* | \*\/.*/, "")
    if (make == "manual") print ".TP\n.B " $0
    next
}

function add_version(name, version, is_default) {
    names[version] = names[version] (is_default ? " " name ";" : "")
    if (!is_default) print "\"" name "@GLIBC_" version "\" = " name ";"
}

{
    for (rest = $0; match(rest, /[A-Z]+\([^)]*\)/); rest = substr(rest, RSTART + RLENGTH)) {
        split(substr(rest, RSTART, RLENGTH), row, /[(), "]+/)
        if (make == "manual" && row[1] != "CALLED") print row[2]
        if (make == "manual" || row[1] == "LAZY" && has_old_versions == "no") continue
        if (row[1] == "NEWER") unexported = unexported " " row[2] ";"
        for (i = 3; row[i] ~ /^[0-9]/; i++) add_version(row[2], row[i], row[1] == "LAZY" && i == 3)
    }
}

# A hook that is left without a version stands in for every version of libc's function.
END {
    if (make != "versions") exit
    print "VERSION { PROFTOP_1 { global: proftop_*; local:" unexported " };"
    fflush()
    for (version in names) print "GLIBC_" version " {" names[version] " };" | "sort"
    close("sort")
    print "}"
}
