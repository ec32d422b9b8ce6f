BEGIN { FS = OFS = "\t"; GAP_SECONDS = 1800 }
NR > 1 && ($1 "" != user || $2 - last > GAP_SECONDS) { print user, first, last, hits; hits = 0 }
{ user = $1 ""; last = $2 + 0; if (!hits++) first = last }
END { if (NR) print user, first, last, hits }
