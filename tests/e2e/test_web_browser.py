"""The page of --web in a real browser."""

import signal

import incidents
from browser import DESKTOP, PHONE, PROXY_NAME, Browser
from harness import Case, pcap, udp_frame
from web_page import Proxy, Server

TOKEN = "a token & more = 100% größer"
MARKUP = '<img src=x onerror="document.body.remove()"></title>'


def text(name):
    return f"document.getElementById('{name}').textContent"


def shows(view):
    return f"document.getElementById('picture').alt == 'The {view} view'"


class InABrowser(Case):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def serve(self, *arguments):
        self.addCleanup(self.browser.open, "about:blank")
        quiet = [(number / 10, udp_frame(40000, 53)) for number in range(140)]
        flood = incidents.flood("syn", 10, 5000, 4, port=443, sender=incidents.ATTACKER)
        capture = self.file("a.pcap", pcap(incidents.merged(quiet, flood.packets)))
        return Server(self, capture, "--speed", "max", *arguments)

    def test_the_picture_figures_and_alerts_fit_a_desk_and_a_phone(self):
        browser, server = self.browser, self.serve("--title", MARKUP, "--web-hosts")
        for screen, width in (DESKTOP, 1600), (PHONE, 840):
            browser.open(f"http://{server.address}/", screen)
            browser.wait_for(f"{text('state')} == 'ended' && {text('alerts')}.includes('SYN flood')")
            self.assertEqual(browser.value("picture.naturalWidth"), width)
            self.assertRegex(browser.value(text("packets")), r"^2\d\.\d k$")
            self.assertIn(f"victim {incidents.VICTIM}", browser.value(text("alerts")))
            self.assertIn(MARKUP, browser.value("document.title"))
            self.assertLessEqual(browser.value("document.documentElement.scrollWidth"), screen["width"])
            for name in "picture", "alerts", "dropped", "state":
                box = browser.value(f"document.getElementById('{name}').getBoundingClientRect()")
                self.assertTrue(0 < box["right"] <= screen["width"] and box["top"] < screen["height"], (name, box))

    def test_links_and_the_back_button_change_the_view(self):
        browser, server = self.browser, self.serve("--size", "640x360")
        browser.open(f"http://{server.address}/?view=ports")
        browser.wait_for(shows("ports"))
        browser.click("nav a[href$=lengths]")
        browser.wait_for(shows("lengths"))
        self.assertEqual(browser.value("document.querySelector('[aria-current]').textContent"), "lengths")
        browser.command("/back")
        browser.wait_for(shows("ports"))

    def test_behind_a_proxy_it_takes_the_token_and_says_when_it_is_stale(self):
        flags = ("--size", "640x360", "--web-host", PROXY_NAME, "--web-token-file", self.file("token", TOKEN))
        browser, server = self.browser, self.serve(*flags)
        proxy = Proxy(self, server)
        page = f"http://{PROXY_NAME}:{proxy.server_port}/wall"
        browser.open(f"{page}/?view=lengths")
        browser.type("#token", "not the token at all\n")
        browser.wait_for("document.querySelector('[role=alert]').textContent.includes('not the token')")
        browser.type("#token", f"{TOKEN}\n")
        browser.wait_for(shows("lengths"))
        browser.open(page)
        browser.wait_for(f"{shows('overview')} && stale.hidden")

        server.stop()
        browser.wait_for(f"!stale.hidden && {text('stale')}.includes('502') && document.title.includes('stale')")
        proxy.upstream = self.serve(*flags)
        browser.wait_for(f"stale.hidden && {text('state')} == 'ended'")

    def test_a_server_that_hangs_makes_the_picture_stale(self):
        browser, server = self.browser, self.serve("--size", "640x360")
        browser.open(f"http://{server.address}/")
        browser.wait_for(f"{shows('overview')} && stale.hidden")
        server.process.send_signal(signal.SIGSTOP)
        browser.wait_for(f"{text('state')} == 'stale' && {text('stale')}.includes('old')")
        server.process.send_signal(signal.SIGCONT)
        browser.wait_for("stale.hidden")
