//! The MCP servers, and their tools under names such as `mcp__server__tool`.

use std::collections::{BTreeMap, HashMap};
use std::error::Error;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use aye_llm::{Image, Outcome, ToolSpec};
use aye_proto::text::beginning;
use aye_session::environment::expand;
use aye_sys::process;
use rmcp::model::CallToolRequestParams;
use rmcp::service::RunningService;
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{RoleClient, ServiceExt};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::config::Server;
use crate::tools::files::image_of;

const STARTING: Duration = Duration::from_secs(30);
const CALLING: Duration = Duration::from_mins(15);
const MAX_TOOLS: usize = 100;
const MAX_NAME: usize = 64;

pub struct ServerState {
    pub name: String,
    /// Or why it does not run.
    pub tools: Result<Vec<String>, String>,
}

struct Child(tokio::process::Child);

impl Drop for Child {
    fn drop(&mut self) {
        self.0.id().into_iter().for_each(process::end_group);
    }
}

struct Connected {
    service: RunningService<RoleClient, ()>,
    /// Each with the server's own name for it.
    tools: Vec<(ToolSpec, String)>,
    _child: Option<Child>,
}

pub struct Servers(Vec<(String, Result<Connected, String>)>);

/// Every provider takes such a name.
fn tool_name(server: &str, tool: &str) -> String {
    let whole = format!("mcp__{server}__{tool}");
    let plain = whole.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    match plain == whole && plain.len() <= MAX_NAME {
        true => plain,
        false => format!("{}_{}", &plain[..plain.len().min(MAX_NAME - 7)], &aye_proto::digest(whole)[..6]),
    }
}

async fn connect(
    name: &str,
    server: &Server,
    cwd: &Path,
    adopt: &dyn Fn(&mut Command),
) -> Result<Connected, Box<dyn Error>> {
    let (service, child) = match (&server.command, &server.url) {
        (Some(program), _) => {
            let mut command = Command::new(which::which_in(expand(program)?, std::env::var_os("PATH"), cwd)?);
            adopt(&mut command);
            for (name, value) in &server.env {
                command.env(name, expand(value)?);
            }
            command.args(server.args.iter().map(|it| expand(it).unwrap_or_else(|_| it.clone())));
            command.current_dir(cwd).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
            let mut child = Child(tokio::process::Command::from(command).kill_on_drop(true).spawn()?);
            (
                ().serve(child.0.stdout.take().zip(child.0.stdin.take()).ok_or("it has no pipes")?).await?,
                Some(child),
            )
        }
        (None, Some(url)) => {
            let (url, mut headers) = (expand(url)?, HashMap::new());
            for (name, value) in &server.headers {
                headers.insert(name.parse()?, expand(value)?.parse()?);
            }
            let http = aye_llm::http_builder(&url).build()?;
            let config = StreamableHttpClientTransportConfig::with_uri(url).custom_headers(headers);
            (().serve(StreamableHttpClientTransport::with_client(http, config)).await?, None)
        }
        (None, None) => return Err("it has neither a `command` nor a `url`".into()),
    };
    let listed = service.list_all_tools().await?;
    if listed.len() > MAX_TOOLS {
        return Err(format!("it has {} tools, and the limit is {MAX_TOOLS}", listed.len()).into());
    }
    let spec = |tool: rmcp::model::Tool| {
        let mut schema = (*tool.input_schema).clone();
        // Providers refuse these at the root, and with them the whole request.
        schema.retain(|key, _| !["anyOf", "oneOf", "allOf"].contains(&key.as_str()));
        schema.insert("type".into(), "object".into());
        schema.entry("properties").or_insert(json!({}));
        let description = beginning(tool.description.as_deref().unwrap_or(&tool.name), 2000);
        (ToolSpec { name: tool_name(name, &tool.name), description, schema: schema.into() }, tool.name.into())
    };
    Ok(Connected { service, tools: listed.into_iter().map(spec).collect(), _child: child })
}

impl Servers {
    pub async fn connect(all: BTreeMap<String, Server>, cwd: &Path, adopt: &dyn Fn(&mut Command)) -> Self {
        let one = async |(name, server): (String, Server)| {
            let connected = timeout(STARTING, connect(&name, &server, cwd, adopt)).await;
            (
                name,
                connected
                    .unwrap_or(Err("it did not start in 30 s".into()))
                    .map_err(|error| error.to_string()),
            )
        };
        Self(futures_util::future::join_all(all.into_iter().map(one)).await)
    }

    fn tools(&self) -> impl Iterator<Item = (&Connected, &(ToolSpec, String))> {
        self.0
            .iter()
            .flat_map(|(_, it)| it)
            .flat_map(|server| server.tools.iter().map(move |tool| (server, tool)))
    }

    pub fn specs(&self) -> Vec<ToolSpec> {
        let by_name: BTreeMap<&str, &ToolSpec> =
            self.tools().map(|(_, (spec, _))| (&*spec.name, spec)).collect();
        by_name.into_values().cloned().collect()
    }

    pub fn states(&self) -> Vec<ServerState> {
        let names = |it: &Connected| it.tools.iter().map(|(_, name)| name.clone()).collect();
        self.0
            .iter()
            .map(|(name, it)| ServerState {
                name: name.clone(),
                tools: it.as_ref().map(names).map_err(String::clone),
            })
            .collect()
    }

    pub async fn call(&self, name: &str, input: &Value) -> Result<Outcome, String> {
        let (server, (_, own)) =
            self.tools().find(|(_, (spec, _))| spec.name == name).ok_or("That server is not connected.")?;
        let request = CallToolRequestParams::new(own.clone())
            .with_arguments(input.as_object().cloned().unwrap_or_default());
        let result = timeout(CALLING, server.service.call_tool(request))
            .await
            .map_err(|_| "The server did not answer in 15 minutes.")?;
        let result = json!(result.map_err(|error| format!("The server failed: {error}"))?);
        let (mut texts, mut images) = (Vec::new(), Vec::<Image>::new());
        for block in result["content"].as_array().into_iter().flatten() {
            let bytes = block["data"]
                .as_str()
                .and_then(|it| base64::Engine::decode(&base64::prelude::BASE64_STANDARD, it).ok());
            match (
                block["text"].as_str().or(block["resource"]["text"].as_str()),
                bytes.and_then(|it| image_of(&it)?.ok()),
            ) {
                (Some(text), _) => texts.push(text.to_owned()),
                (_, Some(image)) => images.push(image),
                _ => texts.push(format!("[{} {}]", block["type"], block["uri"])),
            }
        }
        texts.extend(result.get("structuredContent").filter(|_| texts.is_empty()).map(Value::to_string));
        Ok(Outcome { text: texts.join("\n"), is_error: result["isError"] == true, images })
    }
}
