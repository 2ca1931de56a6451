"""Where files are kept: folders, buckets and SFTP servers."""
