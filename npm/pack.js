// Packs the launcher, and a binary for this system: node npm/pack.js BINARY DIR
const { execFileSync, execSync } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");

const SYSTEMS = ["darwin-arm64", "darwin-x64", "linux-arm64", "linux-x64", "win32-x64"];
const root = path.dirname(__dirname);
const [binary, destination] = process.argv.slice(2).map((given) => path.resolve(given));

// `files` has the source of each file, by its path in the package.
function pack(manifest, files) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "mcp-tui-"));
  fs.mkdirSync(path.join(folder, "bin"));
  for (const [name, source] of Object.entries(files)) {
    fs.copyFileSync(source, path.join(folder, name));
    fs.chmodSync(path.join(folder, name), name.startsWith("bin/") ? 0o755 : 0o644);
  }
  fs.writeFileSync(path.join(folder, "package.json"), JSON.stringify(manifest, null, 2));
  const packed = execSync("npm pack --loglevel=error", { cwd: folder, encoding: "utf8" }).trim();
  fs.copyFileSync(path.join(folder, packed), path.join(destination, packed));
  fs.rmSync(folder, { recursive: true });
}

const ofRoot = (...names) => Object.fromEntries(names.map((name) => [name, path.join(root, name)]));
const licences = ofRoot("LICENSE-APACHE", "LICENSE-MIT");
const [, version] = execFileSync(binary, ["--version"], { encoding: "utf8" }).trim().split(" ");
const about = { version, description: "A terminal inspector for Model Context Protocol servers", license: "MIT OR Apache-2.0" };

fs.mkdirSync(destination, { recursive: true });
pack(
  {
    name: `mcp-tui-${process.platform}-${process.arch}`,
    ...about,
    os: [process.platform],
    cpu: [process.arch],
    preferUnplugged: true,
  },
  { [`bin/mcp-tui${path.extname(binary)}`]: binary, ...licences },
);
pack(
  {
    name: "mcp-tui",
    ...about,
    bin: { "mcp-tui": "bin/mcp-tui.js" },
    engines: { node: ">=18" },
    optionalDependencies: Object.fromEntries(SYSTEMS.map((system) => [`mcp-tui-${system}`, version])),
  },
  { "bin/mcp-tui.js": path.join(__dirname, "launcher.js"), ...ofRoot("README.md"), ...licences },
);
