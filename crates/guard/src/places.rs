//! Tables of the files that are special wherever the project is.
//!
//! An entry covers what lies inside it. `~/` starts at a home folder, `/` at the root, and any other
//! entry matches at any depth. Entries are in lower case, since some file systems ignore case.

use crate::glob;
use crate::text::{self, among};

const CREDENTIALS: &str = "~/.aye/hub ~/.aye/links ~/.aye/keys.json ~/.ssh ~/.gnupg ~/.aws ~/.azure ~/.config/gcloud ~/.kube ~/.oci ~/.docker/config.json \
    ~/.netrc ~/_netrc ~/.git-credentials ~/.config/git/credentials ~/.npmrc ~/.yarnrc.yml ~/.pypirc \
    ~/.cargo/credentials* ~/.gem/credentials ~/.m2/settings*.xml ~/.gradle/gradle.properties \
    ~/.composer/auth.json ~/.config/composer/auth.json ~/.config/pypoetry/auth.toml ~/.config/containers/auth.json \
    ~/.config/gh/hosts.yml ~/.config/hub ~/.config/glab-cli ~/.config/doctl ~/.config/rclone ~/.config/op \
    ~/.config/sops ~/.config/github-copilot ~/.fly/config.yml ~/.s3cfg ~/.boto ~/.terraformrc \
    ~/.terraform.d/credentials* ~/.pulumi/credentials.json ~/.vault-token ~/.pgpass ~/.my.cnf ~/.mylogin.cnf \
    ~/.password-store ~/.cache/huggingface/token ~/.huggingface/token ~/.kaggle \
    ~/.claude/.credentials.json ~/.claude.json ~/.codex/auth.json ~/.gemini/oauth_creds.json ~/.gemini/.env \
    ~/.qwen/oauth_creds.json ~/.pi/agent/auth.json ~/.local/share/opencode/auth.json ~/.config/cursor/auth.json \
    ~/library/keychains ~/library/cookies ~/.local/share/keyrings ~/.local/share/kwalletd ~/.mozilla \
    ~/.config/google-chrome ~/.config/chromium ~/library/application?support/google/chrome \
    ~/library/application?support/firefox /library/keychains /etc/shadow* /etc/gshadow* /etc/master.passwd \
    /etc/ssh/ssh_host_*_key /etc/ssl/private /etc/kubernetes/admin.conf /run/secrets /var/run/secrets \
    /proc/*/environ";

/// Files among the credentials that hold no secret.
const NOT_SECRET: &str = "~/.ssh/*.pub ~/.ssh/known_hosts* ~/.ssh/config ~/.ssh/authorized_keys ~/.aws/config \
    ~/.kube/cache ~/.gnupg/*.conf";

const START_UP: &str = "~/.bashrc ~/.bashrc.d ~/.bash_profile ~/.bash_login ~/.bash_logout ~/.bash_aliases \
    ~/.profile ~/.zshrc ~/.zshenv ~/.zprofile ~/.zlogin ~/.zlogout ~/.kshrc ~/.cshrc ~/.tcshrc ~/.login \
    ~/.xprofile ~/.xinitrc ~/.pam_environment ~/.config/fish/config.fish ~/.config/fish/conf.d \
    ~/.config/nushell ~/.config/powershell ~/.config/zsh ~/.config/autostart ~/.config/systemd \
    ~/.config/environment.d ~/library/launchagents ~/.gitconfig ~/.config/git/config /var/spool/cron /var/at";

const AGENT_SETTINGS: &str = ".aye.toml .ye/code.toml .claude/settings*.json .claude/hooks ~/.claude.json .codex/config.toml \
    .codex/hooks.json .codex/hooks .codex/rules .gemini/settings.json .gemini/policies .qwen/settings.json \
    .cursor/hooks.json .cursor/cli.json .cursor/cli-config.json .copilot/config.json .github/hooks \
    .pi/settings.json .pi/extensions .pi/agent/settings.json .pi/agent/extensions .opencode/plugin* \
    opencode.json opencode.jsonc";

/// Folders whose removal takes an agent's settings along.
const AGENT_FOLDERS: &str = ".claude .codex .gemini .qwen .cursor .copilot .pi .opencode";

/// Even a new file here changes how the machine works.
const SYSTEM: &str = "/etc /boot /bin /sbin /lib /lib64 /usr/bin /usr/sbin /usr/lib /usr/libexec /sys /proc \
    /system /library /var/lib /c/windows";

/// What is here is fetched or built again when it is missed. Models take too long for that.
const PACKAGE_CACHES: &str = "~/.npm ~/.pnpm-store ~/.local/share/pnpm/store ~/library/pnpm/store \
    ~/.yarn/berry/cache ~/.bun/install/cache ~/.node-gyp ~/.cargo/registry ~/.cargo/git ~/go/pkg/mod \
    ~/.gradle/caches ~/.m2/repository ~/.ivy2/cache ~/.nuget/packages ~/.composer/cache ~/.bundle/cache \
    ~/.pub-cache/hosted ~/.hex/packages ~/.cabal/packages ~/.conda/pkgs ~/.ccache \
    ~/library/developer/xcode/deriveddata";

/// The same, as names in `~/.cache` or `~/Library/Caches`.
const NAMED_CACHES: &str = "pip pip-tools pipenv uv pdm pypoetry/cache pypoetry/artifacts pre-commit yarn pnpm \
    node node-gyp deno typescript go-build golangci-lint gopls composer coursier ccache sccache zig bazel \
    homebrew cocoapods ms-playwright cypress puppeteer electron prisma";

const HARMLESS_DEVICES: &str = "/dev/null /dev/zero /dev/full /dev/stdin /dev/stdout /dev/stderr /dev/tty /dev/fd \
    /dev/random /dev/urandom /dev/tcp /dev/udp /dev/shm/* /proc/self/fd";

/// A path in the forms that the tables use.
pub struct Place {
    absolute: String,
    in_home: Option<String>,
}

impl Place {
    pub fn new(path: &str, home: &str) -> Self {
        let lower = path.to_lowercase();
        // On macOS, /etc and /var are links into /private.
        let absolute = text::below(&lower, "/private").map_or(lower.clone(), |rest| format!("/{rest}"));
        let of_another = || {
            let users = text::below(&absolute, "/home").or(text::below(&absolute, "/users"));
            users
                .map(|rest| rest.split_once('/').map_or("", |(_, rest)| rest))
                .or(text::below(&absolute, "/root"))
        };
        let in_home = text::below(path, home).or_else(of_another).map(str::to_lowercase);
        Self { absolute, in_home }
    }

    fn is_in(&self, table: &str) -> bool {
        table.split_ascii_whitespace().any(|entry| {
            // Most entries are ruled out by their start, with no matching to do.
            let start = &entry[..entry.find(['*', '?']).unwrap_or(entry.len())];
            if let Some(start) = start.strip_prefix("~/") {
                self.in_home
                    .as_ref()
                    .is_some_and(|rest| rest.starts_with(start) && glob::covers(&entry[2..], rest))
            } else if entry.starts_with('/') {
                self.absolute.starts_with(start) && glob::covers(entry, &self.absolute)
            } else {
                self.absolute.contains(start) && glob::covers(&format!("**/{entry}"), &self.absolute)
            }
        })
    }

    pub fn is_secret(&self) -> bool {
        self.is_in(CREDENTIALS) && !self.is_in(NOT_SECRET)
    }

    /// Whether reading all that lies inside would read credentials.
    pub fn surrounds_secrets(&self) -> bool {
        let Some(folder) = &self.in_home else { return false };
        let mut files = CREDENTIALS.split_ascii_whitespace().filter_map(|entry| entry.strip_prefix("~/"));
        folder.is_empty() || files.any(|file| text::below(file, folder).is_some())
    }

    pub fn is_harmless_device(&self) -> bool {
        self.is_in(HARMLESS_DEVICES)
    }

    pub fn is_package_cache(&self) -> bool {
        let Some(path) = &self.in_home else { return false };
        let named = text::below(path, ".cache").or(text::below(path, "library/caches"));
        self.is_in(PACKAGE_CACHES)
            || named.is_some_and(|rest| {
                NAMED_CACHES.split_ascii_whitespace().any(|name| text::below(rest, name).is_some())
            })
    }

    pub fn is_device(&self) -> bool {
        self.absolute.starts_with("/dev/")
    }

    pub fn is_system(&self) -> bool {
        self.is_in(SYSTEM)
    }

    pub fn is_agent_folder(&self) -> bool {
        among(text::file_name(&self.absolute), AGENT_FOLDERS)
    }

    /// Why no change to it passes, as the end of "which …".
    pub fn protection(&self) -> Option<&'static str> {
        if self.is_in("~/.ssh/known_hosts*") {
            return None;
        }
        let tables = [
            (AGENT_SETTINGS, "sets what an agent may do"),
            (START_UP, "takes effect in every later session"),
            (CREDENTIALS, "is kept with credentials"),
        ];
        tables.into_iter().find(|(table, _)| self.is_in(table)).map(|(_, why)| why)
    }
}
