"""What the build and the services do on machines other than this one."""

import os
import re
import subprocess

from harness import ROOT, Case, needs

ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "MFLAGS", "CUDA_"))}


class Portability(Case):
    def program(self, name, body):
        path = self.file(name, f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return path

    @needs("make")
    def test_every_generation_of_gpu_gets_code(self):
        for known, machine_code, ptx in (
            ("35 37 50 52 53 60 61 62 70 72 75 80 86 87", [75, 80], [75, 80]),
            ("75 80 86 87 88 89 90 100 110 103 120 121", [75, 80, 90, 100, 110, 120], [75, 120]),
        ):
            nvcc = self.program("nvcc", f"printf 'sm_%s\\n' {known}")
            show = "--eval=show: ; @echo $(CUDA_OPTIONS)"
            command = ["make", "-sC", ROOT, f"NVCC={nvcc}", "emu=", "san=", show, "show"]
            options = subprocess.check_output(command, env=ENVIRONMENT, text=True)
            self.assertEqual(sorted(map(int, re.findall(r"code=sm_(\d+)", options))), machine_code)
            self.assertEqual(sorted(map(int, re.findall(r"code=compute_(\d+)", options))), ptx)

    def test_the_sanitizer_runtime_is_asked_for_only_where_it_is_a_package(self):
        """The package lists are empty until they are updated, as in a new container."""
        updated = self.folder / "updated"
        self.program("id", "echo 0")
        self.program("dpkg-query", "echo installed prometheus")
        self.program("apt-get", f'if [ "$1" = update ]; then : >"{updated}"; else echo "$@"; fi')
        for offered in True, False:
            updated.unlink(missing_ok=True)
            self.program("apt-cache", f'[ -e "{updated}" ] && echo "Package: $2"' if offered else "exit 100")
            environment = {**ENVIRONMENT, "PATH": f"{self.folder}:{os.environ['PATH']}"}
            result = subprocess.run([ROOT / ".ci/packages", "test"], env=environment, text=True, capture_output=True)
            asked = result.stdout.split()
            self.assertIn("clang", asked)
            self.assertEqual("libclang-rt-dev" in asked, offered)

    def test_both_services_make_cudas_device_files_as_root(self):
        for name in "probe", "kiosk":
            unit = (ROOT / f"assets/package/portglow-{name}.service").read_text()
            self.assertRegex(unit, r"(?m)^ExecStartPre=-\+.*nvidia-modprobe -u")
