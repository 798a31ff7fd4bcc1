#include "doctor.h"

#include <glob.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "portglow/app/session.h"
#include "portglow/base/text.h"

static void print_line(const char *subject, const char *verdict, const char *format, va_list arguments) {
    char text[1024], clean[sizeof text], clean_subject[64];
    vsnprintf(text, sizeof text, format, arguments);
    pg_text_clean(clean, sizeof clean, text);
    pg_text_clean(clean_subject, sizeof clean_subject, subject);
    printf("%-15s %-8s %s\n", clean_subject, verdict, clean);
    /* A broken driver may take the process down in the next check. */
    fflush(stdout);
}

void pg_doctor_find(pg_doctor *doctor, const char *subject, pg_finding_level verdict, const char *format,
                    ...) {
    static const char *const words[] = {[PG_FINDING_LEVEL_OK] = "ok",
                                        [PG_FINDING_LEVEL_ABSENT] = "absent",
                                        [PG_FINDING_LEVEL_WARNING] = "warning",
                                        [PG_FINDING_LEVEL_FAILED] = "FAILED"};
    doctor->failures += verdict == PG_FINDING_LEVEL_FAILED;
    va_list arguments;
    va_start(arguments, format);
    print_line(subject, words[verdict], format, arguments);
    va_end(arguments);
}

void pg_doctor_advise(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_line("", "", format, arguments);
    va_end(arguments);
}

static void check_wsl(pg_doctor *doctor) {
    struct utsname system;
    if (!getenv("WSL_DISTRO_NAME") && (uname(&system) != 0 || !strcasestr(system.release, "microsoft")))
        return;
    pg_doctor_find(doctor, "WSL2", PG_FINDING_LEVEL_WARNING,
                   "there is no interop here, and live capture sees only the Linux side's traffic");
    pg_doctor_advise("Install NVIDIA's driver in Windows, not in Linux. For Windows' own traffic:");
    pg_doctor_advise("dumpcap.exe -i Ethernet -w - | portglow -r -");
}

static unsigned long read_pci_number(const char *device, const char *name) {
    char path[512], text[32] = "";
    snprintf(path, sizeof path, "%s/%s", device, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    const bool found = fgets(text, sizeof text, file);
    fclose(file);
    return found ? strtoul(text, NULL, 16) : 0;
}

static bool has_two_gpus(void) {
    enum { DISPLAY_CLASS = 3, NVIDIA = 0x10de, INTEL = 0x8086, AMD = 0x1002 };
    bool nvidia = false, integrated = false;
    glob_t devices = {0};
    glob("/sys/bus/pci/devices/*", GLOB_NOSORT, NULL, &devices);
    for (size_t index = 0; index < devices.gl_pathc; index++) {
        if (read_pci_number(devices.gl_pathv[index], "class") >> 16 != DISPLAY_CLASS)
            continue;
        const unsigned long vendor = read_pci_number(devices.gl_pathv[index], "vendor");
        nvidia |= vendor == NVIDIA;
        integrated |= vendor == INTEL || vendor == AMD;
    }
    globfree(&devices);
    return nvidia && integrated;
}

static void check_offload(pg_doctor *doctor) {
    if (doctor->window_on_nvidia || !has_two_gpus())
        return;
    pg_doctor_find(doctor, "Two GPUs", PG_FINDING_LEVEL_WARNING,
                   "windows do not open on the NVIDIA GPU, which interop needs");
    pg_doctor_advise("__NV_PRIME_RENDER_OFFLOAD=1 __GLX_VENDOR_LIBRARY_NAME=nvidia portglow");
}

bool pg_doctor_run(const pg_options *options, pg_error *error) {
    pg_doctor doctor = {.options = options};
    pg_doctor_check_counting(&doctor);
    pg_doctor_check_graphics(&doctor);
    check_offload(&doctor);
    check_wsl(&doctor);
    pg_doctor_check_video(&doctor);
    pg_doctor_check_capture(&doctor);
    return doctor.failures == 0 ||
           pg_fail(error, "%u of the checks failed; each says above how to mend it", doctor.failures);
}
