"""Moving memory in and out: our own JSON Lines, and the files of other memory servers."""
