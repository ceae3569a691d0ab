# Turns the options of proftop --help into roff.
/^Options:/,/^$/ {
    /^ +-/ {
        s/^ +((-., )?--[a-z-]+)( [^ ]+)?  +(.)(.*)/.TP\n\\fB\1\\fI\3\\fR\n\u\4\5./
        s/-/\\-/g
        p
    }
}
