# Reads hook_table.h. With -v make=versions it prints the linker's version script, and with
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

{
    for (rest = $0; match(rest, /[A-Z]+\([^)]*\)/); rest = substr(rest, RSTART + RLENGTH)) {
        split(substr(rest, RSTART, RLENGTH), row, /[(), "]+/)
        if (make == "manual" && row[1] != "CALLED") print row[2]
        if (row[1] == "LAZY" && has_old_versions == "no") continue
        # A NEWER hook names its version itself, so that it is not the default one.
        if (row[3] ~ /^GLIBC_/) names[row[3]] = names[row[3]] (row[1] == "NEWER" ? "" : " " row[2] ";")
    }
}

# A hook that is left without a version stands in for every version of libc's function.
END {
    if (make != "versions") exit
    print "PROFTOP_1 { global: proftop_*; };"
    for (version in names) print version " {" names[version] " };" | "sort"
}
