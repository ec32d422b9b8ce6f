BEGIN { FS = OFS = "\t" }
$2 == 0 { user = $1 ""; name = $3 }
$2 == 1 && $1 "" == user { print user, name, $3 }
