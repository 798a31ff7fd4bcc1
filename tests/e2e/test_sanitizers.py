"""Short seeded runs of the fuzzers, and the threaded path from file to counters under ThreadSanitizer."""

import os
import subprocess

from harness import BUILD, ROOT, Case, needs

LIBRARIES = ["libpcap", "zlib", "libzstd", "liblz4", "liblzma", "libcrypto", "jansson", "libnats", "cmocka"]


def execute(*command, **options):
    # An outer make's variables and job server are not for this one.
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "MFLAGS"))}
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "errors": "replace"}
    return subprocess.run(command, cwd=ROOT, env=environment, timeout=900, **output, **options)


@needs("clang", "make", "pkg-config", "setarch")
class Sanitizers(Case):
    def build(self, name, sanitizers, probe):
        """Returns the command to run it. Only a toolchain that fails on an empty program is reason to skip."""
        if execute("pkg-config", "--exists", *LIBRARIES).returncode or not os.access(BUILD, os.W_OK):
            self.skipTest("the development packages are missing, or the build folder is read-only")
        # Sanitizer runtimes crash at random under the wide address randomisation of newer kernels.
        prefix = [] if execute("setarch", "-R", "true").returncode else ["setarch", "-R"]
        empty = self.folder / "empty"
        compiled = execute("clang", f"-fsanitize={sanitizers}", "-o", empty, self.file("empty.c", probe))
        if compiled.returncode or execute(*prefix, empty, "-runs=0").returncode:
            self.skipTest(f"clang cannot build and run with -fsanitize={sanitizers} here")
        made = execute("make", "-j2", "emu=1", f"BUILD={BUILD}", BUILD / name)
        self.assertEqual(made.returncode, 0, made.stdout)
        return [*prefix, BUILD / name]

    def fuzz(self, target, runs):
        probe = "int LLVMFuzzerTestOneInput(const char *data, unsigned long size) { return 0; }"
        command = self.build(f"fuzz/{target}", "fuzzer,address,undefined", probe)
        self.assertEqual(execute(ROOT / "tests/fuzz/seeds.py", self.folder).returncode, 0)
        options = ["-seed=1", f"-runs={runs}", "-close_fd_mask=2", f"-artifact_prefix={BUILD}/fuzz/{target}-"]
        result = execute(*command, *options, "-malloc_limit_mb=8192", self.folder / target)
        self.assertEqual(result.returncode, 0, result.stdout[-6000:])
        self.assertIn(f"Done {runs} runs", result.stdout)

    def test_fuzz_services_and_local_networks(self):
        self.fuzz("rules", 20_000)

    def test_fuzz_wireshark_syntax(self):
        self.fuzz("wireshark", 20_000)

    def test_fuzz_selections_and_stretches(self):
        self.fuzz("selection", 20_000)

    def test_fuzz_scripts_and_captions(self):
        self.fuzz("script", 20_000)

    def test_fuzz_mutes(self):
        self.fuzz("mute", 20_000)

    def test_fuzz_web_hosts_and_tokens(self):
        self.fuzz("web_access", 20_000)

    def test_fuzz_the_messages_of_probes(self):
        self.fuzz("message", 1_000)

    def test_fuzz_nats_credentials(self):
        self.fuzz("credentials", 20_000)

    def test_fuzz_the_decoder(self):
        self.fuzz("decoder", 200_000)

    def test_fuzz_the_splitting_of_merged_frames(self):
        self.fuzz("merged_frame", 20_000)

    def test_fuzz_link_names_capacities_and_advertisements(self):
        self.fuzz("links", 50_000)

    def test_fuzz_the_file_reader(self):
        self.fuzz("reader", 2_000)

    def test_fuzz_the_parsers_of_names(self):
        for target in ("tls", "http", "quic", "google_quic", "dns", "dhcp"):
            with self.subTest(target):
                self.fuzz(target, 20_000)

    def test_fuzz_names_across_packets(self):
        self.fuzz("names", 1_000)

    def test_fuzz_the_state_file(self):
        self.fuzz("state", 100)

    def test_threads_do_not_race(self):
        for program in ("races/file_parallel", "races/pipeline", "races/names", "races/selected_model"):
            result = execute(*self.build(program, "thread", "int main(void) { return 0; }"))
            self.assertEqual(result.returncode, 0, result.stdout[-6000:])
            self.assertIn("PASSED", result.stdout)
