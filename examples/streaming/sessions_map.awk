{ printf "%s\t%010d\n", $2, $1 }
