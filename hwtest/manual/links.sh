#!/usr/bin/env bash
# links.sh PATH...: each relative link in these Markdown pages, or in the pages under these folders,
# leads to a file that exists, and to a heading of it if the link names one.
set -euo pipefail

# A page's headings, spelt as GitHub spells them in links.
anchors() { sed -nE '/^#+ /{s/^#+ //; s/[^[:alnum:] _-]//g; s/ /-/g; s/.*/\L&/; p}' "$1"; }

links=$(grep -rHoE --include='*.md' '\]\([^ :)]+\)' "$@")
status=0
while IFS=: read -r page link; do
    IFS='#' read -r file anchor <<<"${link:2:-1}"
    target=$page
    [[ ! $file ]] || target=$(dirname "$page")/$file
    if [[ ! -e $target ]] || { [[ $anchor ]] && ! grep -qxF -- "$anchor" <(anchors "$target"); }; then
        echo "$page links to ${link:2:-1}, which is missing" >&2
        status=1
    fi
done <<<"$links"
exit $status
