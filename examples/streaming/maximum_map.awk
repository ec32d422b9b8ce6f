{ print $1 "\t" $2 }
