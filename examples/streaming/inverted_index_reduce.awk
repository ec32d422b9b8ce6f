BEGIN { FS = OFS = "\t" }
NR > 1 && $1 "" != word { print word, documents; documents = last = "" }
$2 != last { documents = documents (last == "" ? "" : ",") $2 }
{ word = $1 ""; last = $2 }
END { if (NR) print word, documents }
