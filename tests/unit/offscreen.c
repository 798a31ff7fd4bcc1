/* Which device offscreen drawing asks EGL for. The functions here stand in for a driver with several GPUs. */
#include <string.h>

#define EGL_NO_X11
#include <EGL/egl.h>
#include <EGL/eglext.h>

#include "portglow/render/offscreen.h"
#include "support/check.h"

enum { OTHER_MAKER = -2, HIDDEN_FROM_CUDA = -1 };

static EGLAttrib cuda_numbers[] = {OTHER_MAKER, 2, HIDDEN_FROM_CUDA, 0, 1};
static const EGLAttrib *tried[PG_COUNT(cuda_numbers) + 1];
static uint32_t tries;

static EGLBoolean list_devices(EGLint most, EGLDeviceEXT *devices, EGLint *count) {
    for (*count = 0; *count < PG_MIN(most, (EGLint)PG_COUNT(cuda_numbers)); ++*count)
        devices[*count] = &cuda_numbers[*count];
    return EGL_TRUE;
}

static const char *query_string(EGLDeviceEXT device, EGLint name) {
    return name == EGL_EXTENSIONS && *(EGLAttrib *)device != OTHER_MAKER ? "EGL_NV_device_cuda" : "";
}

static EGLBoolean query_attribute(EGLDeviceEXT device, EGLint name, EGLAttrib *value) {
    *value = *(EGLAttrib *)device;
    return name == EGL_CUDA_DEVICE_NV && *value >= 0;
}

__eglMustCastToProperFunctionPointerType eglGetProcAddress(const char *procname) {
    typedef __eglMustCastToProperFunctionPointerType function;
    return !strcmp(procname, "eglQueryDevicesEXT")        ? (function)list_devices
           : !strcmp(procname, "eglQueryDeviceStringEXT") ? (function)query_string
           : !strcmp(procname, "eglQueryDeviceAttribEXT") ? (function)query_attribute
                                                          : NULL;
}

/* None opens, so that all are tried. */
EGLDisplay eglGetPlatformDisplay(EGLenum platform, void *native_display, const EGLAttrib *attrib_list) {
    (void)attrib_list;
    if (platform == EGL_PLATFORM_DEVICE_EXT && tries < PG_COUNT(tried))
        tried[tries++] = native_display;
    return EGL_NO_DISPLAY;
}

static void the_chosen_gpu_is_tried_first_and_then_the_others(void **state) {
    (void)state;
    for (int32_t gpu = 0; gpu <= 3; gpu++) {
        pg_error error;
        tries = 0;
        assert_null(pg_offscreen_create(64, 64, gpu, &error));
        assert_int_equal(tries, 4);
        assert_int_equal(*tried[0], gpu < 3 ? gpu : 2);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_chosen_gpu_is_tried_first_and_then_the_others)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
