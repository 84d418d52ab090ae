"""One module for each file format. Their errors say what is wrong; `naming` adds the file."""
