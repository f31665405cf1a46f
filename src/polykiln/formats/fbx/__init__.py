"""FBX. The reader uses ufbx, and runs only in a child process. The writer is our own."""
