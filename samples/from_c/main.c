/* Finds the longest Collatz chain that starts below 100,000, with a function written in Kelvin. */
#include <inttypes.h>
#include <stdio.h>

/* `export fn collatz_steps(n: int) -> int` */
int64_t collatz_steps(int64_t n);

int main(void) {
    int64_t longest = 1;
    for (int64_t n = 2; n < 100000; n++) {
        if (collatz_steps(n) > collatz_steps(longest)) longest = n;
    }
    printf("%" PRId64 " takes %" PRId64 " steps\n", longest, collatz_steps(longest));
    return 0;
}
