//! Tests that a cache belongs to one repository: its worktrees share it, no package includes it, and no other
//! repository can reach it.

use super::desk::Desk;
use crate::rig::sandboxes::{CLAUDE, CODEX, NONO, SRT, Sandbox};
use crate::rig::{npm_registry, python_index};
use crate::support::WORKDIR;
use crate::support::dice::Dice;

const COMMIT: &str = "git init -q . && git add -A && git -c user.name=ada -c user.email=ada@acme.test commit -qm first";

fn downloads(desk: &Desk) -> usize {
    let requests = desk.registry.requests().into_iter();
    requests
        .filter(|request| request.method == "GET")
        .filter(|request| request.path.ends_with(".tgz") || request.path.ends_with(".whl"))
        .count()
}

fn second_worktree_downloads_nothing(sandbox: &'static Sandbox, names: &[&str]) {
    let mut desk = Desk::new(sandbox);
    let script = desk.add_projects(names);
    desk.outside(&format!("{COMMIT} && git worktree add -q ../second"))
        .exits(0);
    let first = desk.run(&[], &script);
    assert!(downloads(&desk) >= names.len(), "{}", first.said());
    desk.outside("git status --porcelain --untracked-files=all")
        .never_says("registry-preflight");

    desk.registry.forget();
    desk.move_to("second");
    let second = desk.run(&[], &script);
    for name in names {
        first.says(&format!("INSTALLED {name}."));
        second.says(&format!("INSTALLED {name}."));
    }
    assert_eq!(downloads(&desk), 0, "{:#?}", desk.registry.requests());
}

#[test]
fn worktrees_share_a_cache() {
    for sandbox in [&SRT, &CODEX, &NONO] {
        second_worktree_downloads_nothing(sandbox, &["npm", "pnpm11", "uv"]);
    }
    second_worktree_downloads_nothing(&CLAUDE, &["npm"]);
}

/// Installs one package of 20 MB in two worktrees. Returns the downloads and the megabytes on disk after each.
fn cost_of_two_worktrees(sandbox: Option<&'static Sandbox>, client: &str) -> [(usize, usize); 2] {
    let mut desk = Desk::new(sandbox.unwrap_or(&SRT));
    let script = desk.add_projects(&[client]);
    let mut dice = Dice(1);
    let text = String::from_iter((0..20_000_000).map(|_| char::from(b'a' + dice.below(26) as u8)));
    match client {
        "uv" => python_index::publish(&desk.registry, "/simple/", "widget", &text),
        _ => npm_registry::publish_code(
            &desk.registry,
            "/npm/",
            "@acme/widget",
            serde_json::json!({}),
            &text,
        ),
    }
    desk.outside(&format!("{COMMIT} && git worktree add -q ../second"))
        .exits(0);
    ["app", "second"].map(|folder| {
        desk.move_to(folder);
        let install = match sandbox {
            Some(_) => desk.run(&[], &script),
            None => desk.outside(&format!("cd ../{folder}; {script}")),
        };
        install.says("INSTALLED");
        let size = desk
            .outside("du -s --block-size=MB ~ | cut -d M -f 1")
            .stdout;
        (downloads(&desk), size.trim().parse().unwrap())
    })
}

/// With `--nocapture`, this test prints the figures in docs/speed.md.
#[test]
fn a_second_worktree_costs_at_most_its_own_copy() {
    for client in ["npm", "pnpm11", "uv"] {
        let outside = cost_of_two_worktrees(None, client);
        let inside = cost_of_two_worktrees(Some(&SRT), client);
        println!("{client}: outside {outside:?}, under srt {inside:?}");
        assert_eq!(inside[1].0, inside[0].0, "{client}");
        assert!(inside[1].1 <= inside[0].1 + 21, "{client}");
    }
}

#[test]
fn claude_code_finds_no_symlink_in_the_git_folder() {
    let mut desk = Desk::new(&CLAUDE);
    let installs = desk.add_projects(&["npm", "pnpm11", "uv"]);
    let manifest = serde_json::json!({"bin": {"tool": "index.js"}});
    npm_registry::publish_with(&desk.registry, "/npm/", "@acme/tool", manifest);
    desk.outside(COMMIT).exits(0);
    let npx = "npx --yes --package @acme/tool -c 'node $(command -v tool)'";
    desk.run(&[], &format!("{installs}{npx}"))
        .says("INSTALLED uv.")
        .says("private")
        .never_says("renamed");
    assert_eq!(desk.outside("find .git -type l").exits(0).stdout, "");
    desk.run(&[], npx).says("private");
}

#[test]
fn no_package_includes_a_cache() {
    for (setup, cache) in [
        ("git init -q .", ".git/registry-preflight"),
        ("true", ".registry-preflight"),
        (
            "git init -q . && mkdir -p .registry-preflight/__pycache__",
            ".registry-preflight",
        ),
    ] {
        let mut desk = Desk::new(&SRT);
        let script = desk.add_projects(&["npm", "uv", "cargo"]);
        desk.add_tool("hatch");
        desk.file("package.json", r#"{"name": "own", "version": "1.0.0"}"#)
            .file("own/__init__.py", "")
            .file("pyproject.toml", "[project]\nname = 'own'\nversion = '1'\n")
            .file("src/lib.rs", "")
            .file(
                "Cargo.toml",
                "[package]\nname = 'own'\nversion = '1.0.0'\nedition = '2021'\n",
            );
        desk.outside(setup).exits(0);
        desk.run(&[], &script).says("INSTALLED npm.");
        desk.outside(&format!("ls {cache}/* {cache}/*/* | grep _cacache"))
            .exits(0);
        for (packing, own_file) in [
            ("npm pack --dry-run", "package.json"),
            (
                "hatchling build -t sdist -d ~/hatch && tar -tf ~/hatch/*",
                "__init__.py",
            ),
            (
                "poetry build -f sdist -o ~/poetry && tar -tf ~/poetry/*",
                "__init__.py",
            ),
            ("cargo package --list --allow-dirty --offline", "src/lib.rs"),
        ] {
            desk.outside(packing)
                .exits(0)
                .says(own_file)
                .never_says("registry-preflight");
        }
    }
}

#[test]
fn a_forged_git_file_or_link_opens_no_other_cache() {
    let victim = "$HOME/victim/.git";
    for forgery in [
        format!("echo gitdir: {victim} >.git"),
        format!("echo gitdir: {victim}/worktrees/linked >.git"),
        format!("ln -s {victim} .git"),
        format!("ln -s {victim}/worktrees/linked .git"),
        format!("mkdir .git && ln -s {victim}/registry-preflight .git"),
        format!(
            "mkdir .registry-preflight && ln -s {victim}/registry-preflight .registry-preflight/__pycache__"
        ),
        format!(
            "mkdir -p own/worktrees/a && echo gitdir: own/worktrees/a >.git && echo $PWD/.git >own/worktrees/a/gitdir && echo {victim} >own/worktrees/a/commondir && ln -s {victim}/registry-preflight own"
        ),
    ] {
        let mut desk = Desk::new(&SRT);
        desk.outside(&format!(
            "(mkdir ~/victim && cd ~/victim && touch a && {COMMIT} && git worktree add -q ../linked && mkdir .git/registry-preflight) && {forgery}"
        ))
        .exits(0);
        let script =
            format!("touch {victim}/registry-preflight/planted; echo RAN $npm_config_cache.");
        desk.run(&[], &script)
            .says("RAN")
            .never_says("victim/.git/registry-preflight/npm");
        let cache = desk.home.path("~/victim/.git/registry-preflight");
        assert_eq!(std::fs::read_dir(cache).unwrap().count(), 0, "{forgery}");
    }
}

#[test]
fn a_space_in_the_project_path_breaks_no_client() {
    let mut desk = Desk::new(&SRT);
    let script = desk.add_projects(&["npm", "maven"]);
    std::fs::rename(desk.home.path(WORKDIR), desk.home.path("~/work/my app")).unwrap();
    desk.move_to("my app");
    desk.run(&[], &script)
        .says("INSTALLED npm.")
        .says("INSTALLED maven.");
}
