"""What each kind of report page is made from, and where it is written."""
