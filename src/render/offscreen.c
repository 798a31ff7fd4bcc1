#include "portglow/render/offscreen.h"

#include <stdlib.h>
#include <string.h>

#include <GL/glew.h>
#define EGL_NO_X11
#include <EGL/egl.h>
#include <EGL/eglext.h>

#include "gl_draw.h"

enum { MOST_DEVICES = 32 };

struct pg_offscreen {
    EGLDisplay display;
    EGLContext context;
    GLuint framebuffer, colours;
};

static void release_context(pg_offscreen *offscreen) {
    if (offscreen->display == EGL_NO_DISPLAY)
        return;
    eglMakeCurrent(offscreen->display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    if (offscreen->context != EGL_NO_CONTEXT)
        eglDestroyContext(offscreen->display, offscreen->context);
    eglTerminate(offscreen->display);
    offscreen->display = EGL_NO_DISPLAY;
    offscreen->context = EGL_NO_CONTEXT;
}

static bool try_display(pg_offscreen *offscreen, EGLenum platform, void *device) {
    /* clang-format off */
    static const EGLint wanted[] = {
        EGL_CONTEXT_MAJOR_VERSION, 3,
        EGL_CONTEXT_MINOR_VERSION, 3,
        EGL_CONTEXT_OPENGL_PROFILE_MASK, EGL_CONTEXT_OPENGL_CORE_PROFILE_BIT,
        EGL_NONE};
    /* clang-format on */
    offscreen->display = eglGetPlatformDisplay(platform, device, NULL);
    if (eglInitialize(offscreen->display, NULL, NULL) && eglBindAPI(EGL_OPENGL_API)) {
        offscreen->context = eglCreateContext(offscreen->display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, wanted);
        if (offscreen->context != EGL_NO_CONTEXT &&
            eglMakeCurrent(offscreen->display, EGL_NO_SURFACE, EGL_NO_SURFACE, offscreen->context))
            return true;
    }
    release_context(offscreen);
    return false;
}

static bool is_cuda_device(EGLDeviceEXT device, int32_t gpu) {
    const PFNEGLQUERYDEVICEATTRIBEXTPROC query =
        (PFNEGLQUERYDEVICEATTRIBEXTPROC)eglGetProcAddress("eglQueryDeviceAttribEXT");
    EGLAttrib number;
    return query && query(device, EGL_CUDA_DEVICE_NV, &number) && number == gpu;
}

/* NVIDIA's devices are the ones that can share textures with CUDA. EGL lists them in an order of its own. */
static bool try_nvidia(pg_offscreen *offscreen, int32_t gpu) {
    const PFNEGLQUERYDEVICESEXTPROC list = (PFNEGLQUERYDEVICESEXTPROC)eglGetProcAddress("eglQueryDevicesEXT");
    const PFNEGLQUERYDEVICESTRINGEXTPROC query =
        (PFNEGLQUERYDEVICESTRINGEXTPROC)eglGetProcAddress("eglQueryDeviceStringEXT");
    EGLDeviceEXT devices[MOST_DEVICES];
    EGLint listed = 0, count = 0, wanted = 0;
    if (!list || !query || !list(MOST_DEVICES, devices, &listed))
        return false;
    for (EGLint i = 0; i < listed; i++) {
        const char *extensions = query(devices[i], EGL_EXTENSIONS);
        if (extensions && strstr(extensions, "EGL_NV_device_cuda"))
            devices[count++] = devices[i];
    }
    while (count > 1 && wanted < count && !is_cuda_device(devices[wanted], gpu))
        wanted++;
    for (EGLint i = 0; i < count; i++)
        if (try_display(offscreen, EGL_PLATFORM_DEVICE_EXT, devices[(wanted + i) % count]))
            return true;
    return false;
}

static bool bind_framebuffer(pg_offscreen *offscreen, uint32_t width, uint32_t height, pg_error *error) {
    glGenRenderbuffers(1, &offscreen->colours);
    glBindRenderbuffer(GL_RENDERBUFFER, offscreen->colours);
    glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA8, (GLsizei)width, (GLsizei)height);
    glGenFramebuffers(1, &offscreen->framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, offscreen->framebuffer);
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, offscreen->colours);
    if (glCheckFramebufferStatus(GL_FRAMEBUFFER) != GL_FRAMEBUFFER_COMPLETE)
        return pg_fail(error, "%s cannot draw a picture of %ux%u: give a smaller --size",
                       (const char *)glGetString(GL_RENDERER), width, height);
    glViewport(0, 0, (GLsizei)width, (GLsizei)height);
    return true;
}

pg_offscreen *pg_offscreen_create(uint32_t width, uint32_t height, int32_t gpu, pg_error *error) {
    pg_offscreen *offscreen = pg_alloc(1, sizeof *offscreen);
    /* Mesa's surfaceless platform takes any other GPU, or else draws in software. */
    if (!try_nvidia(offscreen, gpu) &&
        !try_display(offscreen, EGL_PLATFORM_SURFACELESS_MESA, EGL_DEFAULT_DISPLAY))
        pg_fail(error, "EGL offers no OpenGL 3.3: install your GPU's driver, or Mesa "
                       "(sudo apt install libegl-mesa0 libgl1-mesa-dri)");
    else if (pg_gl_load(error) && bind_framebuffer(offscreen, width, height, error))
        return offscreen;
    pg_offscreen_destroy(offscreen);
    return NULL;
}

void pg_offscreen_destroy(pg_offscreen *offscreen) {
    if (offscreen)
        release_context(offscreen);
    free(offscreen);
}
