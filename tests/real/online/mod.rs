//! Tests `--online` with the system's curl and servers on loopback.

mod evidence;
mod mock;
mod real_registries;

use std::io::Write;
use std::net::TcpStream;
use std::sync::{Arc, Barrier};

use mock::{Mock, reply};
use registry_preflight::text::encoding::base64_encode;

use crate::rig::home_with;
use crate::rig::tls::Front;
use crate::support::Home;

const TOKEN: &str = "SECRETinTheHomeFile";

fn has_login(head: &str) -> bool {
    head.contains(TOKEN) || head.contains(&base64_encode(format!("ada:{TOKEN}")))
}

fn guarded() -> Mock {
    Mock::answering(|head| if has_login(head) { "200 OK" } else { "401 No" }.to_owned())
}

/// A home whose npm scope comes from `origin`, with a token.
fn home_for(origin: &str) -> Home {
    let mut home = home_with(&[]);
    let host = origin.split_once("//").unwrap().1;
    home.file(
        "~/.npmrc",
        &format!("@acme:registry={origin}/npm/\n//{host}/npm/:_authToken={TOKEN}\n"),
    );
    home
}

fn home_at(mock: &Mock) -> Home {
    home_for(&format!("http://localhost:{}", mock.port))
}

fn verdicts(home: &Home) -> Vec<String> {
    let report = home.report(&["--online"]);
    assert!(
        !report.0.to_string().contains("SECRET") && !report.0.to_string().contains("SERVERS-TEXT")
    );
    let registries = report.0["registries"].as_array().unwrap();
    Vec::from_iter(
        registries
            .iter()
            .map(|own| own["verdict"].as_str().unwrap().to_owned()),
    )
}

#[test]
fn each_ecosystem_is_asked_with_its_own_login() {
    let files = [
        (
            "~/.npmrc",
            "registry=http://HOST/r/\n//HOST/r/:_authToken=TOKEN\n",
            "/r/npm ",
            "Bearer ",
        ),
        (
            "~/.config/pip/pip.conf",
            "[global]\nindex-url = http://ada:TOKEN@HOST/r/simple\n",
            "/r/simple/pip/ ",
            "Basic ",
        ),
        (
            "~/.cargo/config.toml",
            "[registries.acme]\nindex = 'sparse+http://HOST/r/'\ntoken = 'TOKEN'\n",
            "/r/config.json ",
            "Authorization: SECRET",
        ),
        (
            "~/.m2/settings.xml",
            "<settings><mirrors><mirror><id>a</id><mirrorOf>*</mirrorOf><url>http://HOST/r</url></mirror></mirrors>\
             <servers><server><id>a</id><username>ada</username><password>TOKEN</password></server></servers></settings>",
            "/maven-metadata.xml ",
            "Basic ",
        ),
        (
            "~/.gradle/gradle.properties",
            "acmeUrl=http://HOST/r\nacmeUsername=ada\nacmePassword=TOKEN\n",
            "/maven-metadata.xml ",
            "Basic ",
        ),
        (
            "~/.config/go/env",
            "GOPROXY=http://ada:TOKEN@HOST/r\n",
            "/@v/list ",
            "Basic ",
        ),
        (
            "~/.gemrc",
            ":sources:\n- http://ada:TOKEN@HOST/r/\n",
            "/r/specs.4.8.gz ",
            "Basic ",
        ),
        (
            "~/.nuget/NuGet/NuGet.Config",
            r#"<configuration><packageSources><add key="a" value="http://HOST/r/index.json"/></packageSources><packageSourceCredentials>
               <a><add key="Username" value="ada"/><add key="ClearTextPassword" value="TOKEN"/></a></packageSourceCredentials></configuration>"#,
            "/r/index.json ",
            "Basic ",
        ),
        (
            "~/.condarc",
            "channels:\n  - http://ada:TOKEN@HOST/r\n",
            "/r/noarch/repodata.json ",
            "Basic ",
        ),
    ];
    for (file, text, path, scheme) in files {
        let mock = guarded();
        let text = text.replace("HOST", &format!("localhost:{}", mock.port));
        let mut home = home_with(&[]);
        home.file(file, &text.replace("TOKEN", TOKEN)).run(&["-v"]);
        assert_eq!(mock.heads(), [""; 0], "a request without --online");
        assert_eq!(verdicts(&home), ["accepted"], "{file}");
        let first = &mock.heads()[0];
        assert!(
            first.starts_with("GET ") && first.contains(path) && first.contains(scheme),
            "{file}: {first}"
        );
        home.file(file, &text.replace("TOKEN", "SECRETrevoked"));
        assert_eq!(verdicts(&home), ["rejected"], "{file}");
    }
}

#[test]
fn an_answer_that_proves_nothing_is_a_note() {
    for status in [
        "200 OK",
        "404 No",
        "429 Slow",
        "302 Go\r\nLocation: https://second.acme.test/sign-in",
    ] {
        let mock = Mock::answering(move |_| status.to_owned());
        let home = home_at(&mock);
        assert_eq!(verdicts(&home), ["unproven"], "{status}");
        let report = home.report(&["--online"]);
        assert_eq!(report.finding("registry-unreachable")["severity"], "note");
        home.run(&["--online"])
            .says("does not show whether")
            .never_says("accepted");
    }
}

#[test]
fn each_way_of_being_unreachable_is_named() {
    let failing = Mock::answering(|_| "503 Later".to_owned());
    let mock = guarded();
    let front = Front::of_port("private.acme.test", mock.port);
    let origins = [
        (
            format!("http://localhost:{}", failing.port),
            "a server error (503)",
        ),
        ("https://unlisted.acme.test".to_owned(), "was not found"),
        (
            "https://private.acme.test:1".to_owned(),
            "connection failed",
        ),
        (format!("https://{}", front.host), "an unknown CA"),
    ];
    for (origin, cause) in origins {
        let run = home_for(&origin).run(&["--online"]);
        run.exits(1)
            .says("[registry-unreachable]")
            .says(cause)
            .never_says("[login-rejected]");
    }
    assert!(!mock.heads().iter().any(|head| has_login(head)));
}

#[test]
fn the_check_uses_the_clients_ca_and_proxy() {
    let mock = guarded();
    let front = Front::of_port("private.acme.test", mock.port);
    let authority = front.authority().display().to_string();
    let mut home = home_for(&format!("https://{}", front.host));
    home.set("NODE_EXTRA_CA_CERTS", &authority);
    assert_eq!(verdicts(&home), ["accepted"]);

    // Only the proxy knows this name.
    let port: u16 = front.host.rsplit(':').next().unwrap().parse().unwrap();
    let proxy = Mock::start(move |head, stream| {
        if !head.contains(&base64_encode("pat:SECRETofTheProxy")) {
            return reply(stream, "407 Who");
        }
        let mut server = TcpStream::connect(("127.0.0.1", port)).unwrap();
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
        let (mut from, mut to) = (stream.try_clone().unwrap(), server.try_clone().unwrap());
        std::thread::spawn(move || std::io::copy(&mut from, &mut to));
        let _ = std::io::copy(&mut server, stream);
    });
    let mut home = home_for("https://behind.acme.test");
    let npmrc = home.read("~/.npmrc") + &format!("cafile={authority}\n");
    let address = format!("localhost:{}", proxy.port);
    home.file(
        "~/.npmrc",
        &format!("{npmrc}https-proxy=http://pat:SECRETofTheProxy@{address}\n"),
    );
    assert_eq!(verdicts(&home), ["accepted"]);
    home.file("~/.npmrc", &npmrc)
        .set("HTTPS_PROXY", &format!("http://{address}"));
    home.run(&["--online"]).says("your proxy answered 407");
    assert!(!proxy.heads().iter().any(|head| has_login(head)));
}

#[test]
fn a_download_host_is_found_and_gets_no_login() {
    let storage = guarded();
    let location = format!(
        "302 Go\r\nLocation: http://second.acme.test:{}/blob?sig=SERVERS-TEXT",
        storage.port
    );
    let mock = Mock::answering(move |head| match (has_login(head), head.contains(".tgz")) {
        (false, _) => "401 No".to_owned(),
        (true, true) => location.clone(),
        (true, false) => "404 No".to_owned(),
    });
    let mut home = home_at(&mock);
    let lock = format!(
        r#"{{"resolved": "http://localhost:{}/npm/@acme/a/-/a-1.0.0.tgz"}}"#,
        mock.port
    );
    home.file("~/work/app/package-lock.json", &lock)
        .profile(&format!(
            "network: {{allow_domain: [registry.npmjs.org], open_port: [{}]}}",
            mock.port
        ));
    assert_eq!(verdicts(&home), ["accepted"]);
    let host = format!("second.acme.test:{}", storage.port);
    assert!(
        home.report(&["--online"])
            .loud()
            .contains(&format!("host-blocked {host}"))
    );
    home.run(&["--online"])
        .says(&format!("--allow-host {host}"))
        .never_says("SERVERS-TEXT");
    assert_eq!(storage.heads(), [""; 0]);
}

#[test]
fn the_project_cannot_cause_a_request_to_another_url() {
    let (mock, other) = (guarded(), guarded());
    let mut home = home_at(&mock);
    let paths = [
        "/admin/a.tgz",
        "/npm/../admin/a.tgz",
        "/npm/%2e%2e/admin/a.tgz",
        "/npm/..;/admin/a.tgz",
        "/npm/%252e%252e/admin/a.tgz",
        "/npmadmin/a.tgz",
        "/npm/a?admin=a.tgz",
        "/npm/-/admin",
    ];
    let mut urls =
        Vec::from_iter(paths.map(|path| format!("http://localhost:{}{path}", mock.port)));
    urls.push(format!("http://localhost:{}/npm/a.tgz", other.port));
    home.file(
        "~/work/app/yarn.lock",
        &String::from_iter(urls.iter().map(|url| format!("  resolved \"{url}\"\n"))),
    )
    .file(
        "~/work/app/.npmrc",
        &format!(
            "@acme:registry=http://localhost:{0}/\nproxy=http://localhost:{0}/\n",
            other.port
        ),
    );
    assert_eq!(verdicts(&home), ["accepted"]);
    assert!(
        !mock.heads().concat().contains("admin"),
        "{:?}",
        mock.heads()
    );
    assert_eq!(other.heads(), [""; 0]);
}

#[test]
fn no_login_crosses_the_network_in_the_clear() {
    let (mock, proxy) = (guarded(), guarded());
    let home = home_for(&format!("http://private.acme.test:{}", mock.port));
    assert_eq!(verdicts(&home), ["unproven"]);
    assert!(!mock.heads().is_empty() && !mock.heads().iter().any(|head| has_login(head)));

    let mut home = home_at(&mock);
    home.set("http_proxy", &format!("http://localhost:{}", proxy.port));
    assert_eq!(verdicts(&home), ["accepted"]);
    assert_eq!(proxy.heads(), [""; 0]);
}

#[test]
fn a_login_stays_one_header_and_off_the_command_line() {
    let mock = guarded();
    let mut home = home_at(&mock);
    home.file("~/.curlrc", "trace-ascii = \"<HOME>/curlrc-was-read\"\n");
    home.shell(
        "sh",
        r#"strace -f -s 999 -e trace=execve -o ~/trace "$BIN" --online"#,
    )
    .says("accepted");
    assert!(home.read("~/trace").contains("curl") && !home.read("~/trace").contains("SECRET"));
    assert!(!home.path("~/curlrc-was-read").exists());

    let npmrc = home.read("~/.npmrc").replace(TOKEN, "${T}");
    home.file("~/.npmrc", &npmrc)
        .set("T", r#"SECRET" url = \"x"#);
    assert_eq!(verdicts(&home), ["rejected"]);
    assert!(
        mock.heads()
            .concat()
            .contains(r#"Bearer SECRET" url = \"x"#)
    );
    home.set("T", "SECRETfirst\r\nX-Second: 1");
    assert_eq!(verdicts(&home), ["unproven"]);
    assert!(!mock.heads().concat().contains("X-Second"));
}

#[test]
fn twenty_registries_are_asked_at_once_and_none_holds_the_others_up() {
    // No answer comes until all twenty have asked.
    let all_there = Arc::new(Barrier::new(20));
    let waiting = Mock::start(move |_, stream| {
        all_there.wait();
        reply(stream, "200 OK");
    });
    let silent = Mock::start(|_, _| std::thread::park());
    let endless = Mock::start(|_, stream| {
        let _ = stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n");
        while stream.write_all(&[b'x'; 4096]).is_ok() {}
    });
    let mut ports = vec![waiting.port; 20];
    ports.extend([endless.port, silent.port]);
    let lines = ports.iter().enumerate().map(|(number, port)| {
        format!("@s{number:02}:registry=http://localhost:{port}/{number}/\n")
    });
    let mut home = home_with(&[]);
    home.file("~/.npmrc", &String::from_iter(lines));
    assert_eq!(
        verdicts(&home),
        [vec!["up"; 21], vec!["unreachable"]].concat()
    );
}

#[test]
fn a_launch_goes_on_and_runs_a_token_command_once() {
    let mock = guarded();
    let front = Front::of_port("private.acme.test", mock.port);
    let mut home = home_with(&["srt", "node"]);
    let command = format!(r#"["sh", "-c", "echo >>runs; echo {TOKEN}"]"#);
    home.unset("REGISTRY_PREFLIGHT_PROFILE")
        .set("NODE_EXTRA_CA_CERTS", front.authority().to_str().unwrap())
        .file(
            "~/.npmrc",
            &format!("@acme:registry=https://{}/\n", front.host),
        )
        .file(
            "~/.config/registry-preflight/config.toml",
            &format!(
                "online = true\n[registry.\"{}\"]\ncommand = {command}\n",
                front.host
            ),
        )
        .file(
            "~/.srt-settings.json",
            r#"{"network": {"allowedDomains": ["registry.npmjs.org"], "deniedDomains": []},
            "filesystem": {"denyRead": [], "allowWrite": ["."], "denyWrite": []}}"#,
        );
    let launch = home.run(&["run", "--login", "all", "srt", "-c", "echo RAN"]);
    launch
        .exits(0)
        .says("RAN")
        .never_says("login-rejected")
        .never_says("SECRET");
    assert!(has_login(&mock.heads()[0]));
    assert_eq!(home.read("~/runs"), "\n");

    // srt refuses a name that leads to loopback, unless the address is listed too.
    let address = front.host.replace("private.acme.test", "127.0.0.1");
    launch.says("private IP address").says(&address);
    let settings = home
        .read("~/.srt-settings.json")
        .replace("registry.npmjs.org", &address);
    home.file("~/.srt-settings.json", &settings);
    let fetch = format!(
        "curl -s -o /dev/null -w 'GOT %{{http_code}}' -k https://{}/",
        front.host
    );
    home.run(&["run", "srt", "-c", &fetch])
        .says("GOT 401")
        .never_says("private IP address");
}
