"""Memory as people use it: learning from talk, looking things up, correcting, sharing and erasing."""
