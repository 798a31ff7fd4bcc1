#include "input.h"

#include <GL/freeglut.h>

enum { WHEEL_UP = 3, WHEEL_DOWN = 4 };

/* GLUT's callbacks take no context, and there is one window. */
static pg_ui *listener;

static const char *const ui_keys[] = {['\b'] = "Backspace", ['\t'] = "Tab",  ['\r'] = "Enter",
                                      [0x1b] = "Esc",       [' '] = "Space", [0x7f] = "Delete"};

static const char *const special_keys[] = {
    [GLUT_KEY_F1] = "F1",     [GLUT_KEY_F11] = "F11",        [GLUT_KEY_F12] = "F12",
    [GLUT_KEY_LEFT] = "Left", [GLUT_KEY_RIGHT] = "Right",    [GLUT_KEY_UP] = "Up",
    [GLUT_KEY_DOWN] = "Down", [GLUT_KEY_PAGE_UP] = "PageUp", [GLUT_KEY_PAGE_DOWN] = "PageDown",
    [GLUT_KEY_HOME] = "Home", [GLUT_KEY_END] = "End"};

static void on_character(unsigned char code, int x, int y) {
    (void)x, (void)y;
    const char *name = code < PG_COUNT(ui_keys) ? ui_keys[code] : NULL;
    char key[16];
    if (glutGetModifiers() & GLUT_ACTIVE_ALT)
        return;
    if (name)
        snprintf(key, sizeof key, "%s", name);
    else if (code < ' ')
        snprintf(key, sizeof key, "Ctrl+%c", code + '@');
    else if (code < 0x7f)
        snprintf(key, sizeof key, "%c", code);
    else if (code >= 0xa0) /* GLUT gives Latin-1 */
        snprintf(key, sizeof key, "%c%c", 0xc0 | code >> 6, 0x80 | (code & 0x3f));
    else
        return;
    pg_ui_key(listener, key);
}

static void on_special(int code, int x, int y) {
    (void)x, (void)y;
    const int held = glutGetModifiers();
    if ((size_t)code >= PG_COUNT(special_keys) || !special_keys[code] || held & GLUT_ACTIVE_ALT)
        return;
    /* GLUT reports Caps Lock as Shift, which must not disable keys that have no shifted meaning. */
    const bool arrow = code >= GLUT_KEY_LEFT && code <= GLUT_KEY_DOWN;
    char key[32];
    snprintf(key, sizeof key, "%s%s",
             held & GLUT_ACTIVE_CTRL             ? "Ctrl+"
             : arrow && held & GLUT_ACTIVE_SHIFT ? "Shift+"
                                                 : "",
             special_keys[code]);
    pg_ui_key(listener, key);
}

static void on_button(int button, int state, int x, int y) {
    if (button == GLUT_LEFT_BUTTON)
        pg_pointer_button(listener, state == GLUT_DOWN, (float)x, (float)y);
    else if ((button == WHEEL_UP || button == WHEEL_DOWN) && state == GLUT_DOWN)
        pg_pointer_wheel(listener, button == WHEEL_UP, (float)x, (float)y);
}

static void on_motion(int x, int y) {
    pg_pointer_move(listener, (float)x, (float)y);
}

static void on_entry(int state) {
    if (state == GLUT_LEFT)
        pg_pointer_leave(listener);
}

void pg_window_listen(pg_ui *ui) {
    listener = ui;
    glutKeyboardFunc(on_character);
    glutSpecialFunc(on_special);
    glutMouseFunc(on_button);
    glutMotionFunc(on_motion);
    glutPassiveMotionFunc(on_motion);
    glutEntryFunc(on_entry);
}
