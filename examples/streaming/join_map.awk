BEGIN { FS = ","; OFS = "\t" }
{ print $2, ($1 == "user" ? 0 : 1), $3 }
