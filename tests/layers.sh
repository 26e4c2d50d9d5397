#!/bin/sh
# Sees that includes point down the list of folders, and that the command uses the public API alone.
cd "$(dirname "$0")/../src" || exit 99
grep -r '^#include "[a-z_]*/' . | awk -F'[/":]' -v order='cli isolated api engine program gpu cache compile source ptx core cuda base kernels_src' '
    BEGIN { for (n = split(order, names, " "); n > 0; n--) rank[names[n]] = n }
    !($2 in rank) || rank[$5] < rank[$2] || ($2 == "cli" && $5 != "cli") { print "points the wrong way: " $0; wrong = 1 }
    END { exit wrong || NR == 0 }'
