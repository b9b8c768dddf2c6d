//! Tests that the tool parses each variant of a config file (BOM, CRLF, UTF-16 and so on) as the client does,
//! and reports the variants that make the client fail.

use super::js::Project;
use super::{cargo, go};
use crate::rig::FILE_TOKEN;
use crate::rig::stage::Stage;

type Form = (&'static str, fn(&str) -> Vec<u8>);

const FORMS: [Form; 9] = [
    ("plain", |text| text.into()),
    ("BOM", |text| format!("\u{FEFF}{text}").into()),
    ("CRLF", |text| text.replace('\n', "\r\n").into()),
    ("lone CR", |text| {
        format!("# note\n{text}").replace('\n', "\r").into()
    }),
    ("UTF-16", |text| {
        format!("\u{FEFF}{text}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect()
    }),
    ("Latin-1", |text| [b"# caf\xE9\n", text.as_bytes()].concat()),
    ("tabs", |text| text.replace(' ', "\t").into()),
    ("indented", |text| {
        text.lines()
            .flat_map(|line| ["  ", line, "\n"])
            .collect::<String>()
            .into()
    }),
    ("capitals", |text| swap_case_of_last_key(text).into()),
];

fn swap_case_of_last_key(text: &str) -> String {
    let start = text.trim_end().rfind('\n').map_or(0, |at| at + 1);
    let end = start + text[start..].find(['=', ' ']).unwrap();
    let key = &text[start..end];
    let swapped = if key == key.to_uppercase() {
        key.to_lowercase()
    } else {
        key.to_uppercase()
    };
    [&text[..start], &swapped, &text[end..]].concat()
}

/// Asserts that the tool and the client read the same mapping from each variant of `text`. If the client has
/// read the mapping, `script` must print `<URL>` or send a request to it.
#[track_caller]
fn agrees(stage: &mut Stage, file: &str, text: &str, script: &str) {
    compare(
        stage,
        (file, text),
        script,
        "mapping-hidden",
        uses_mapping,
        &[],
    );
}

fn uses_mapping(stage: &Stage, stdout: &str) -> bool {
    stdout.starts_with(&stage.fill("<URL>/read")) || stage.private.saw("/read")
}

/// Asserts that the tool reports finding `id` exactly for the variants that the client uses. `read_anyway`
/// lists the variants that the tool accepts although this client does not.
#[track_caller]
fn compare(
    stage: &mut Stage,
    (file, text): (&str, &str),
    script: &str,
    id: &str,
    is_used: fn(&Stage, &str) -> bool,
    read_anyway: &[&str],
) {
    let mut differences = Vec::new();
    let without_file = stage.outside(script);
    for (name, form) in FORMS {
        stage.private.forget();
        stage.public.forget();
        let bytes = form(&stage.fill(text));
        stage.home.bytes(file, &bytes);
        let run = stage.outside(script);
        let by_client = is_used(stage, &run.stdout);
        let carries_on = run.status == without_file.status;
        let found = stage.home.report(&[]).loud();
        let by_tool = found.contains(&format!("{id} {}", stage.private.host()));
        let is_reported = found.contains(&"config-unreadable".to_owned());
        assert!(by_client || name != "plain", "{}", run.said());
        let agrees = match read_anyway.contains(&name) {
            true => by_tool && !by_client,
            false => {
                by_tool == by_client
                    && if by_client {
                        !is_reported
                    } else {
                        is_reported || carries_on
                    }
            }
        };
        if !agrees {
            differences.push(format!(
                "{name}: used by the client: {by_client}, but {found:?}\n{:.300}",
                run.said()
            ));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn pip_conf_is_parsed_as_pip_parses_it() {
    let script = "pip config get global.index-url || pip config list";
    agrees(
        &mut Stage::with(&["conda"]),
        "~/.config/pip/pip.conf",
        "[global]\nindex-url = <URL>/read\n",
        script,
    );
}

#[test]
fn uv_toml_is_parsed_as_uv_parses_it() {
    let script = "uv cache dir && { echo widget | uv pip compile - || true; }";
    agrees(
        &mut Stage::with(&["conda"]),
        "~/.config/uv/uv.toml",
        "index-url = '<URL>/read'\n",
        script,
    );
}

#[test]
fn poetry_config_is_parsed_as_poetry_parses_it() {
    let (text, script) = (
        "[repositories.acme]\nurl = '<URL>/read'\n",
        "poetry config repositories.acme.url || poetry config cache-dir",
    );
    agrees(
        &mut Stage::with(&["conda"]),
        "~/.config/pypoetry/config.toml",
        text,
        script,
    );
}

#[test]
fn cargo_config() {
    let text = "[registries.acme]\nindex = 'sparse+<URL>/read/'\n";
    let script = "cargo info --registry acme widget; cargo metadata --no-deps";
    agrees(
        &mut cargo::project("'1'", false),
        "~/.cargo/config.toml",
        text,
        script,
    );
}

#[test]
fn go_env() {
    let script = "go get git.acme.test/lib@v1.0.0";
    agrees(
        &mut go::project(),
        "~/.config/go/env",
        "GOPROXY=<URL>/read\n",
        script,
    );
}

#[test]
fn yarnrc_is_parsed_as_yarn_1_parses_it() {
    agrees(
        &mut Project::using("yarn1"),
        "~/.yarnrc",
        "registry \"<URL>/read\"\n",
        "yarn --silent config get registry",
    );
}

#[test]
fn yarnrc_yml_is_parsed_as_berry_parses_it() {
    let text = "npmScopes:\n  acme:\n    npmRegistryServer: <URL>/read\n";
    agrees(
        &mut Project::using("berry"),
        "~/.yarnrc.yml",
        text,
        r#"yarn config get 'npmScopes["acme"].npmRegistryServer'"#,
    );
}

for_clients!(config_yaml_is_parsed_as_pnpm_parses_it: pnpm11 pnpm12);
fn config_yaml_is_parsed_as_pnpm_parses_it(project: &mut Project) {
    let only_in_pnpm11: &[&str] = if project.tool == "pnpm12" {
        &["Latin-1"]
    } else {
        &[]
    };
    let file = ("~/.config/pnpm/config.yaml", "registry: <URL>/read\n");
    compare(
        project,
        file,
        "pnpm config get registry",
        "mapping-hidden",
        uses_mapping,
        only_in_pnpm11,
    );
}

#[test]
fn bunfig_is_parsed_as_bun_parses_it() {
    let script = "bun install; bun pm cache";
    agrees(
        &mut Project::using("bun"),
        "~/.bunfig.toml",
        "[install]\nregistry = '<URL>/read/'\n",
        script,
    );
}

/// Compares how the tool and a client parse `~/.netrc`. The tool accepts more variants, because clients
/// differ and a login that none of them reads can still leak.
#[track_caller]
fn agrees_on_netrc(stage: &mut Stage, script: &str, read_anyway: &[&str]) {
    let file = (
        "~/.netrc",
        "machine private.acme.test\nlogin ada\npassword <TOKEN>\n",
    );
    stage
        .set("PIP_INDEX_URL", "<URL>/simple/")
        .private
        .require(FILE_TOKEN);
    compare(
        stage,
        file,
        script,
        "credential-hidden",
        |stage, _| stage.private.saw(FILE_TOKEN),
        read_anyway,
    );
}

#[test]
fn netrc_is_parsed_as_pip_parses_it() {
    let script = "pip download --no-input --disable-pip-version-check --trusted-host <HOST> widget";
    agrees_on_netrc(&mut Stage::with(&["conda"]), script, &["BOM", "Latin-1"]);
}

#[test]
fn netrc_is_parsed_as_uv_parses_it() {
    let script = "echo widget | uv pip compile --default-index <URL>/simple/ -";
    agrees_on_netrc(&mut Stage::with(&["conda"]), script, &["BOM", "lone CR"]);
}
