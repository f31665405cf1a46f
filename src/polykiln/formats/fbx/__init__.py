"""FBX, through ufbx. These modules run only in a child process."""
