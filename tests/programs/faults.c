void recurse(long depth) {
    volatile char frame[1024];
    frame[0] = 0;
    if (depth > 0) {
        recurse(depth - 1);
    }
    frame[1] = frame[0];
}
