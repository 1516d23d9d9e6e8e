"""What crosses nodes: messages, copies, and proxies for what stays behind."""
