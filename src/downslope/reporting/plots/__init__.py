"""What each picture shows. Each is plain data, which `drawing` paints."""
