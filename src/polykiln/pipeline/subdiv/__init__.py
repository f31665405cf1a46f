"""`build --as subdiv`. A build of any other form imports none of this."""
