/* The renderer is tried in both kinds of context: a window's, and one with no display. */
#include "doctor.h"

#include <GL/glx.h>
#include <stdlib.h>
#include <string.h>

#include "portglow/render/offscreen.h"
#include "portglow/render/render.h"

enum { SIDE = 64 };

static void describe_interop(pg_doctor *doctor, const char *subject, const pg_render_info *info) {
    if (info->interop) {
        pg_doctor_find(doctor, subject, PG_FINDING_LEVEL_OK, "CUDA writes the textures through interop");
    } else if (doctor->cuda) {
        pg_doctor_find(doctor, subject, PG_FINDING_LEVEL_WARNING, "no interop: %s", info->why_not);
        pg_doctor_advise(
            "Heat goes through the host, for the same picture. Interop needs OpenGL on the NVIDIA GPU.");
    }
}

/* In the current context. Returns whether that is on an NVIDIA GPU. */
static bool check_renderer(pg_doctor *doctor, const char *subject, bool try_interop) {
    const pg_render_desc desc = {
        .cuda = doctor->cuda, .gpu = doctor->gpu, .no_interop = doctor->options->no_interop || !try_interop};
    pg_error error;
    pg_renderer *renderer = pg_render_create(&desc, &error);
    pg_render_info info = {0};
    if (renderer && pg_render_check(renderer, &error)) {
        info = pg_render_describe(renderer);
        pg_doctor_find(doctor, subject, PG_FINDING_LEVEL_OK, "OpenGL on %s; known textures read back right",
                       info.gl_renderer);
        if (try_interop)
            describe_interop(doctor, subject, &info);
    } else {
        pg_doctor_find(doctor, subject, PG_FINDING_LEVEL_FAILED, "%s", error.text);
        pg_doctor_advise("Try --no-interop or --backend cpu, and update the graphics driver.");
    }
    if (renderer)
        pg_render_destroy(renderer);
    return info.interop || strstr(info.gl_renderer, "NVIDIA");
}

/* Xlib's own handler exits. Every refusal that matters here also shows in a return value. */
static int ignore_x_error(Display *display, XErrorEvent *event) {
    (void)display, (void)event;
    return 0;
}

static bool check_glx(pg_doctor *doctor, Display *display) {
    static const int wanted[] = {GLX_DRAWABLE_TYPE, GLX_PBUFFER_BIT, GLX_RED_SIZE, 8, None};
    static const int size[] = {GLX_PBUFFER_WIDTH, SIDE, GLX_PBUFFER_HEIGHT, SIDE, None};
    static const int version[] = {GLX_CONTEXT_MAJOR_VERSION_ARB, 3, GLX_CONTEXT_MINOR_VERSION_ARB, 3, None};
    const PFNGLXCREATECONTEXTATTRIBSARBPROC create_context =
        (PFNGLXCREATECONTEXTATTRIBSARBPROC)glXGetProcAddress((const GLubyte *)"glXCreateContextAttribsARB");
    int count = 0;
    GLXFBConfig *configs = glXChooseFBConfig(display, DefaultScreen(display), wanted, &count);
    GLXContext context =
        count > 0 && create_context ? create_context(display, configs[0], NULL, True, version) : NULL;
    const GLXPbuffer surface = context ? glXCreatePbuffer(display, configs[0], size) : None;
    const bool current = surface && glXMakeContextCurrent(display, surface, surface, context);
    if (current) {
        doctor->window_on_nvidia = check_renderer(doctor, "Window", true);
        glXMakeContextCurrent(display, None, None, NULL);
    }
    if (surface)
        glXDestroyPbuffer(display, surface);
    if (context)
        glXDestroyContext(display, context);
    if (configs)
        XFree(configs);
    return current;
}

static void describe_display(pg_doctor *doctor, Display *display) {
    const int screen = DefaultScreen(display);
    pg_doctor_find(doctor, "Display", PG_FINDING_LEVEL_OK, "%s, %dx%d", DisplayString(display),
                   DisplayWidth(display, screen), DisplayHeight(display, screen));
    int opcode, event, fault;
    if (!XQueryExtension(display, "XWAYLAND", &opcode, &event, &fault) && !getenv("WAYLAND_DISPLAY"))
        return;
    pg_doctor_find(doctor, "XWayland", PG_FINDING_LEVEL_WARNING,
                   "the window works, but the desktop may scale it or blank the screen over it");
    pg_doctor_advise(
        "For a wall display, set scaling to 100%% and blanking off, or log in to an X11 session.");
}

/* Returns whether there is one. */
static bool check_display(pg_doctor *doctor) {
    const char *name = XDisplayName(NULL);
    Display *display = name[0] ? XOpenDisplay(name) : NULL;
    if (!display) {
        if (name[0])
            pg_doctor_find(doctor, "Display", PG_FINDING_LEVEL_ABSENT,
                           "cannot open %s; check DISPLAY and XAUTHORITY", name);
        else
            pg_doctor_find(doctor, "Display", PG_FINDING_LEVEL_ABSENT, "DISPLAY is not set; %s",
                           getenv("WAYLAND_DISPLAY") ? "under Wayland, install and enable XWayland"
                                                     : "for a window, run it from a desktop");
        pg_doctor_advise("--screenshot, --video, --report and --no-window need no display.");
        return false;
    }
    describe_display(doctor, display);
    const XErrorHandler previous = XSetErrorHandler(ignore_x_error);
    if (!check_glx(doctor, display)) {
        pg_doctor_find(doctor, "Window", PG_FINDING_LEVEL_FAILED,
                       "the display offers no OpenGL 3.3 core context");
        pg_doctor_advise(
            "Install the GPU's driver, or for software: sudo apt install libgl1-mesa-dri libglx-mesa0");
    }
    XCloseDisplay(display);
    XSetErrorHandler(previous);
    return true;
}

void pg_doctor_check_graphics(pg_doctor *doctor) {
    const bool has_display = check_display(doctor);
    pg_error error;
    pg_offscreen *offscreen = pg_offscreen_create(SIDE, SIDE, doctor->gpu, &error);
    if (!offscreen) {
        pg_doctor_find(doctor, "Offscreen", PG_FINDING_LEVEL_ABSENT, "%s", error.text);
        return;
    }
    /* Once CUDA has been asked about a GLX context, it finds no EGL one in the same process. */
    check_renderer(doctor, "Offscreen", !has_display);
    pg_offscreen_destroy(offscreen);
}
