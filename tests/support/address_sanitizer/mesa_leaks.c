/* Linked into programs built with san=address, so that LeakSanitizer passes over Mesa's leaks and finds ours.
 */
#include <dlfcn.h>

/* In place of the C library's. A driver that was unloaded could not be named below. */
int dlclose(void *handle) {
    (void)handle;
    return 0;
}

const char *__lsan_default_suppressions(void) {
    return "leak:_dri.so\nleak:libgallium\n";
}

const char *__lsan_default_options(void) {
    return "print_suppressions=0";
}
