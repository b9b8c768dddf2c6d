// Every Node program in the container loads this script. It leaves alone all but npm, Yarn 1 and
// pnpm, and puts the projected npmrc below the container's own one for those.
const fs = require("fs");
const os = require("os");
const path = require("path");
const { argv, env } = process;

// One file with the lines of these, where later lines win. It lasts as long as this process.
function joined(...files) {
  files = files.filter((file) => fs.existsSync(file));
  if (files.length === 1) return files[0];
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "npmrc-"));
  const file = path.join(folder, "npmrc");
  fs.writeFileSync(file, files.map((part) => fs.readFileSync(part, "utf8")).join("\n"));
  process.on("exit", () => {
    if (fs.existsSync(file)) fs.unlinkSync(file), fs.rmdirSync(folder);
  });
  return file;
}

function main() {
  const program = /^(npm|npx|yarn|pnpm|pnpx)(-cli|pkg|-[\d.]+)?(\.[cm]?js)?$/.exec(path.basename(argv[1] || ""));
  if (!program) return;
  const isProjected = (file) => Boolean(file) && path.dirname(file) === __dirname;
  const projected = [env.NPM_CONFIG_USERCONFIG, path.join(__dirname, "npmrc")].find(isProjected);
  const named = [env.npm_config_userconfig, env.NPM_CONFIG_USERCONFIG].find((file) => file && !isProjected(file));
  const own = named || IMAGES_NPMRC || path.join(os.homedir(), ".npmrc");

  if (program[1] !== "npm" && program[1] !== "npx") {
    env.NPM_CONFIG_USERCONFIG = env.npm_config_userconfig = joined(projected, own);
    if (isProjected(env.PNPM_CONFIG_USERCONFIG)) env.PNPM_CONFIG_USERCONFIG = joined(env.PNPM_CONFIG_USERCONFIG, own);
    return;
  }
  // npm gets the projection as its global file, so that `npm config set` writes the container's own.
  const flags = [`--userconfig=${own}`];
  const words = argv.slice(2).join(" ");
  const editsGlobal = /(^| )(config|c|set) /.test(words) && /(^| )(-g|--global|(-L|--location)[= ]global)( |$)/.test(words);
  if (!editsGlobal) {
    const prefix = env.npm_config_prefix || env.NPM_CONFIG_PREFIX || path.dirname(path.dirname(process.execPath));
    const usual = prefix === "/usr" ? ["/etc/npmrc", "/usr/etc/npmrc"] : [path.join(prefix, "etc/npmrc")];
    const global = env.npm_config_globalconfig || env.NPM_CONFIG_GLOBALCONFIG;
    flags.push(`--globalconfig=${joined(...(global ? [global] : usual), projected)}`);
  }
  argv.splice(2, 0, ...flags);
}

try {
  main();
} catch (error) {
  // With no writable temporary folder, the client reads the projection alone.
}
