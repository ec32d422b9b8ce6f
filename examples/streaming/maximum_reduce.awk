BEGIN { FS = OFS = "\t" }
NR > 1 && $1 "" != station { print station, highest }
$1 "" != station || $2 + 0 > highest + 0 { station = $1 ""; highest = $2 }
END { if (NR) print station, highest }
