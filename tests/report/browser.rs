//! Drives headless Chromium over its DevTools pipe, with real mouse and key events.
//!
//! Every call fails the test if the page has logged anything, thrown, or asked for anything but its own file.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};

const PATIENCE: Duration = Duration::from_secs(120);

/// The last keeps the browser itself off the network. What the page tries to fetch is still reported.
const FLAGS: [&str; 11] = [
    "--headless",
    "--remote-debugging-pipe",
    "--window-size=1360,900",
    "--no-first-run",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-quic",
    "--disable-sync",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
];

pub struct Browser {
    process: Child,
    messages: Receiver<Value>,
    calls: u64,
    /// Of the one tab.
    session: Value,
    /// The page's address, without its `#`.
    url: String,
    pub complaints: Vec<Value>,
    home: tempfile::TempDir,
}

impl Browser {
    pub fn open(page: &Path) -> Browser {
        let home = tempfile::tempdir().unwrap();
        let is_root = home.path().metadata().unwrap().uid() == 0;
        // Chromium reads descriptor 3 and writes descriptor 4.
        let mut process = Command::new("sh")
            .args(["-c", "exec chromium \"$@\" 3<&0 4>&1 </dev/null >/dev/null 2>&1", "sh"])
            .args(FLAGS)
            .args(is_root.then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", home.path().display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (sender, messages) = channel();
        let texts = BufReader::new(process.stdout.take().unwrap()).split(0).map_while(Result::ok);
        std::thread::spawn(move || {
            texts.map_while(|text| serde_json::from_slice(&text).ok()).try_for_each(|it| sender.send(it))
        });
        let mut browser = Browser {
            process,
            messages,
            calls: 0,
            session: Value::Null,
            url: String::new(),
            complaints: Vec::new(),
            home,
        };
        let tab = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attached = browser.call("Target.attachToTarget", json!({"targetId": tab["targetId"], "flatten": true}));
        browser.session = attached["sessionId"].clone();
        for domain in ["Runtime", "Log", "Network", "Page"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser.call("Page.setLifecycleEventsEnabled", json!({"enabled": true}));
        browser.load(page);
        browser
    }

    /// Opens a copy, whose name needs no escaping.
    pub fn load(&mut self, page: &Path) {
        let copy = self.home.path().join(format!("{}.html", self.calls));
        std::fs::copy(page, &copy).unwrap();
        self.url = format!("file://{}", copy.display());
        let loader = self.call("Page.navigate", json!({"url": self.url}))["loaderId"].take();
        let is_loaded = |event: Value| event["params"]["name"] == "load" && event["params"]["loaderId"] == loader;
        while !is_loaded(self.receive()) {}
        self.settle();
    }

    pub fn reload(&mut self) {
        self.call("Page.reload", json!({}));
        while self.receive()["method"] != "Page.loadEventFired" {}
        self.settle();
    }

    pub fn back(&mut self) {
        self.eval("new Promise(done => { onhashchange = () => setTimeout(done); history.back(); })");
    }

    fn receive(&mut self) -> Value {
        let message = self.messages.recv_timeout(PATIENCE).expect("Chromium answers");
        let is_complaint = match message["method"].as_str() {
            Some("Runtime.consoleAPICalled" | "Runtime.exceptionThrown" | "Log.entryAdded") => true,
            Some("Network.requestWillBeSent") => message["params"]["request"]["url"] != self.url.as_str(),
            _ => false,
        };
        if is_complaint {
            self.complaints.push(message.clone());
        }
        message
    }

    /// Lets complaints gather.
    pub fn send(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut request = json!({"id": self.calls, "method": method, "params": params});
        if !self.session.is_null() {
            request["sessionId"] = self.session.clone();
        }
        self.process.stdin.as_ref().unwrap().write_all(format!("{request}\0").as_bytes()).unwrap();
        loop {
            let mut message = self.receive();
            if message["id"] == self.calls {
                assert!(message["error"].is_null(), "{request}: {message}");
                return message["result"].take();
            }
        }
    }

    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let result = self.send(method, params);
        assert!(self.complaints.is_empty(), "{:#}", json!(self.complaints));
        result
    }

    #[track_caller]
    pub fn eval(&mut self, expression: &str) -> Value {
        let params = json!({"expression": expression, "returnByValue": true, "awaitPromise": true});
        let mut outcome = self.call("Runtime.evaluate", params);
        assert!(outcome["exceptionDetails"].is_null(), "{expression}: {}", outcome["exceptionDetails"]);
        outcome["result"]["value"].take()
    }

    /// Waits until what an event started has been drawn.
    fn settle(&mut self) {
        self.eval("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(done))))");
    }

    /// `expression` of each element `it` that the selector finds.
    #[track_caller]
    pub fn each(&mut self, selector: &str, expression: &str) -> Value {
        self.eval(&format!("[...document.querySelectorAll({})].map(it => {expression})", json!(selector)))
    }

    #[track_caller]
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        serde_json::from_value(self.each(selector, "it.textContent.trim()")).unwrap()
    }

    /// Of the only element that the selector finds.
    #[track_caller]
    pub fn text(&mut self, selector: &str) -> String {
        let mut texts = self.texts(selector);
        assert_eq!(texts.len(), 1, "{selector}: {texts:?}");
        texts.remove(0)
    }

    /// Clicks on the first element that the selector finds and that holds the text.
    #[track_caller]
    pub fn click(&mut self, selector: &str, text: &str) {
        let (selector, text) = (json!(selector), json!(text));
        let point = self.eval(&format!(
            "{{
                const it = [...document.querySelectorAll({selector})].find(it => it.textContent.includes({text}));
                it.scrollIntoView({{block: 'center', inline: 'center'}});
                const box = it.getClientRects()[0];
                [box.x + box.width / 2, box.y + Math.min(9, box.height / 2)]
            }}"
        ));
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({"type": kind, "x": point[0], "y": point[1], "button": "left", "clickCount": 1});
            self.call("Input.dispatchMouseEvent", event);
        }
        self.settle();
    }

    /// Each key is a character or a name, such as `Tab`.
    #[track_caller]
    pub fn press(&mut self, keys: &[&str]) {
        for &key in keys {
            let (code, text) = match key {
                "Tab" => (9, ""),
                "Enter" => (13, "\r"),
                "Escape" => (27, ""),
                "End" => (35, ""),
                "ArrowUp" => (38, ""),
                "ArrowDown" => (40, ""),
                _ => (0, key),
            };
            for kind in ["keyDown", "keyUp"] {
                let event = json!({"type": kind, "key": key, "text": text, "windowsVirtualKeyCode": code});
                self.call("Input.dispatchKeyEvent", event);
            }
            self.settle();
        }
    }

    /// Follows a link to this part of the page.
    #[track_caller]
    pub fn go(&mut self, hash: &str) {
        self.eval(&format!("location.hash = {}", json!(hash)));
        self.settle();
    }

    /// Whether the first element that the selector finds is on the screen, with nothing over it.
    #[track_caller]
    pub fn sees(&mut self, selector: &str) -> bool {
        let probe = "(box => it.contains(document.elementFromPoint(box.x + 9, box.y + 9)))(it.getBoundingClientRect())";
        self.each(selector, probe)[0] == true
    }
}

impl Drop for Browser {
    /// Chromium ends, with all its helpers, when the pipe closes.
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        if std::thread::panicking() {
            _ = self.process.kill();
        }
        _ = self.process.wait();
    }
}
