#!/bin/sh
# Sees that includes point down the list of folders, and only at a folder's own header for its users.
# The command uses the public API alone, and ptx/ and core/ use no CUDA.
cd "$(dirname "$0")/../src" || exit 99
order='cli isolated api launch tune variant program gpu cache compile source binary ptx core cuda base'
grep -r '^#include "[a-z_]*/' . | grep -v '"kernels_src/' | awk -F'[/":]' -v order="$order" '
    BEGIN { for (n = split(order, names, " "); n > 0; n--) rank[names[n]] = n }
    !($2 in rank) || rank[$5] < rank[$2] || ($5 != $2 && ($6 != $5 ".h" || $2 == "cli")) ||
        ($5 == "cuda" && ($2 == "ptx" || $2 == "core")) { print "not allowed: " $0; wrong = 1 }
    END { exit wrong || NR == 0 }'
