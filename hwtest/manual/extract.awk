# awk -v folder=FOLDER -f extract.awk PAGE: writes each fenced block of a page into the folder.
#
# A block is named LINE.LANGUAGE, or after its heading if that is a file's name. A comment
# <!-- hidden: CODE --> that touches a fence adds a line to that block, which readers do not see.

function refuse(why) {
    printf "%s:%d: %s\n", FILENAME, FNR, why >"/dev/stderr"
    failed = 1
}

function line_mark(line) {
    return language ~ /^(c|cpp|hip|cuda)$/ ? sprintf("#line %d \"%s\"\n", line, FILENAME) : ""
}

inside && /^ *```$/ { inside = 0; next }
inside { print >file; next }

/^ *<!-- hidden: .* -->$/ {
    sub(/^ *<!-- hidden: /, "")
    sub(/ -->$/, "")
    if (file)
        print >file
    else
        before = before $0 "\n"
    next
}

/^ *(```|~~~)/ {
    language = $1
    if (!sub(/^```/, "", language) || language !~ /^(c|cpp|hip|cuda|cmake|python|sh|diff|text|mermaid)$/) {
        refuse("name the block's language: c, cpp, hip, cuda, cmake, python, sh, diff, text or mermaid")
        language = "text"
    }
    file = folder "/" (name ? name : FNR "." language)
    printf "%s%s", before, line_mark(FNR + 1) >file
    inside = 1
    before = name = ""
    next
}

before { refuse("the hidden lines above this one touch no block") }
/^#+ / { name = NF == 2 && $2 ~ /\.(c|h|txt)$/ ? $2 : ""; sub(/.*\//, "", name) }
/^    +(#include|.*\);$|.*\); +\/[*\/])/ { refuse("this looks like C. Fence it, so that it is compiled") }
{ file = before = "" }

END {
    if (inside)
        refuse("a block does not end")
    exit failed
}
