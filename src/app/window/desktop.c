#include "desktop.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include <GL/glxew.h>
#include <X11/Xatom.h>
#include <X11/Xutil.h>
#include <X11/extensions/Xrandr.h>
#include <X11/extensions/scrnsaver.h>

/* Xlib's error handlers take no context, and there is one window. */
static struct {
    Display *display;
    Window window;
    bool lost, window_gone, awake;
} desktop;

static bool pick_monitor(Display *display, const char *wanted, pg_area *area, pg_error *error) {
    const int screen = DefaultScreen(display);
    *area = (pg_area){0, 0, DisplayWidth(display, screen), DisplayHeight(display, screen)};
    int count = 0, ignored;
    XRRMonitorInfo *monitors = XRRQueryExtension(display, &ignored, &ignored)
                                   ? XRRGetMonitors(display, DefaultRootWindow(display), True, &count)
                                   : NULL;
    char known[512] = "";
    bool found = !wanted;
    for (int i = 0; monitors && i < count; i++) {
        const XRRMonitorInfo *monitor = &monitors[i];
        char *name = XGetAtomName(display, monitor->name), number[16];
        snprintf(number, sizeof number, "%d", i + 1);
        if (wanted ? strcasecmp(wanted, name) == 0 || strcmp(wanted, number) == 0
                   : i == 0 || monitor->primary) {
            *area = (pg_area){monitor->x, monitor->y, monitor->width, monitor->height};
            found = true;
        }
        const size_t used = strlen(known);
        snprintf(known + used, sizeof known - used, "%s%s or %s (%dx%d)", used ? ", " : "", number, name,
                 monitor->width, monitor->height);
        XFree(name);
    }
    if (monitors)
        XRRFreeMonitors(monitors);
    if (!found && !*known)
        return pg_fail(error, "this display names no monitors: leave out --monitor");
    return found || pg_fail(error, "there is no monitor \"%s\": give --monitor %s", wanted, known);
}

bool pg_desktop_find_monitor(const char *name, pg_area *area, pg_error *error) {
    const char *address = XDisplayName(NULL);
    Display *display = XOpenDisplay(NULL);
    if (!display)
        return pg_fail(
            error,
            "cannot open %s%s: run portglow on a desktop, or use --screenshot FILE.png, --video FILE "
            "or --report text, which need no display",
            *address ? "display " : "a window, as DISPLAY is not set", address);
    /* A server resets when its last client leaves, so this connection stays until GLUT has its own. */
    desktop.display = display;
    return pick_monitor(display, name, area, error);
}

static int note_error(Display *display, XErrorEvent *event) {
    (void)display;
    desktop.window_gone |= desktop.window && event->resourceid == desktop.window &&
                           (event->error_code == BadWindow || event->error_code == BadDrawable);
    return 0;
}

static int note_loss(Display *display) {
    (void)display;
    desktop.lost = true;
    return 0;
}

static void stay_running(Display *display, void *context) {
    (void)display;
    (void)context;
}

void pg_desktop_catch_errors(void) {
    XSetErrorHandler(note_error);
    XSetIOErrorHandler(note_loss);
}

void pg_desktop_attach(void) {
    XCloseDisplay(desktop.display);
    desktop.display = glXGetCurrentDisplay();
    desktop.window = glXGetCurrentDrawable();
    XSetIOErrorExitHandler(desktop.display, stay_running, NULL);
    /* Desktops match this to portglow.desktop. */
    XSetClassHint(desktop.display, desktop.window, &(XClassHint){"portglow", "portglow"});
    const long pid = getpid();
    XChangeProperty(desktop.display, desktop.window, XInternAtom(desktop.display, "_NET_WM_PID", False),
                    XA_CARDINAL, 32, PropModeReplace, (const unsigned char *)&pid, 1);
    if (GLXEW_EXT_swap_control)
        glXSwapIntervalEXT(desktop.display, desktop.window, 1);
    else if (GLXEW_MESA_swap_control)
        glXSwapIntervalMESA(1);
}

bool pg_desktop_lost(void) {
    return desktop.lost;
}

bool pg_desktop_window_gone(void) {
    XWindowAttributes attributes;
    XGetWindowAttributes(desktop.display, desktop.window, &attributes);
    return desktop.window_gone;
}

bool pg_desktop_has_manager(void) {
    char selection[32];
    snprintf(selection, sizeof selection, "WM_S%d", DefaultScreen(desktop.display));
    return XGetSelectionOwner(desktop.display, XInternAtom(desktop.display, selection, False)) != None;
}

/* freeglut 2.8 would put off the resizing until it next called for a frame. */
void pg_desktop_place(const pg_area *area) {
    XMoveResizeWindow(desktop.display, desktop.window, area->x, area->y, (uint32_t)area->width,
                      (uint32_t)area->height);
}

/* Suspending the saver also holds off DPMS, and lapses by itself if we die. */
void pg_desktop_keep_awake(bool awake) {
    int ignored;
    if (awake != desktop.awake && XScreenSaverQueryExtension(desktop.display, &ignored, &ignored))
        XScreenSaverSuspend(desktop.display, awake);
    if (awake)
        XResetScreenSaver(desktop.display);
    desktop.awake = awake;
}

/* GLUT's own call takes Latin-1 alone. */
void pg_desktop_set_title(const char *title) {
    static const char *const properties[] = {"WM_NAME", "_NET_WM_NAME"};
    Display *display = desktop.display;
    for (size_t i = 0; i < PG_COUNT(properties); i++)
        XChangeProperty(display, desktop.window, XInternAtom(display, properties[i], False),
                        XInternAtom(display, "UTF8_STRING", False), 8, PropModeReplace,
                        (const unsigned char *)title, (int)strlen(title));
}

void pg_desktop_wait(int64_t duration) {
    struct pollfd connection = {.fd = ConnectionNumber(desktop.display), .events = POLLIN};
    if (!XPending(desktop.display) && !desktop.lost && duration > 0)
        ppoll(&connection, 1, &(struct timespec){duration / PG_SECOND, duration % PG_SECOND}, NULL);
}
