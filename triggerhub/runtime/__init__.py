"""The running hub: worker threads, the clock, the web server, and a process that is some or all of them."""
