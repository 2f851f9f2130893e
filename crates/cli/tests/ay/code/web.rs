use aye_testkit::assert_has;
use aye_testkit::strict::{call, say};
use serde_json::json;

use super::{Desk, assert_each};

const HTML: &str = "content-type: text/html\r\n";

#[test]
fn a_page_becomes_markdown_once_and_a_private_address_needs_leave() {
    let desk = Desk::new("anthropic");
    let (url, fetch) = (&desk.model.url, |path: &str| {
        call("WebFetch", json!({"url": format!("{}{path}", desk.model.url), "prompt": "what?"}))
    });
    desk.model.page("/page", 200, HTML, "<h1>Title</h1><script>code()</script><a href='/b'>link</a>");
    desk.model.page("/here", 302, "location: /page\r\n", "");
    desk.model.page(
        "/away",
        302,
        &format!("location: {}/page\r\n", url.replace("127.0.0.1", "localhost")),
        "",
    );
    desk.model.page("/round", 302, "location: /round\r\n", "");
    desk.model.page("/long", 200, "", &"word ".repeat(20_000));
    desk.model.page("/deep", 200, HTML, &format!("{}bottom", "<span>".repeat(200_000)));
    let fetched = || desk.model.state().seen.iter().filter(|it| it.path == "/page").count();
    let by_name = call("WebFetch", json!({"url": format!("{}/page", url.replace("127.0.0.1", "localhost"))}));
    let ran =
        desk.run(&["-y"], [fetch("/page"), by_name, call("WebFetch", json!({"url": "file:///etc/hosts"}))]);
    assert_each(&ran.results(), &["is a private address", "is a private address", "http or https"]);
    assert_eq!((ran.status, fetched()), (3, 0));

    desk.configure("web.private = ['127.0.0.1']");
    let results =
        desk.auto(["/page", "/page", "/here", "/away", "/round", "/missing", "/long", "/deep"].map(fetch));
    assert_each(
        &results,
        &[
            "# Title\n\n[link](/b)",
            "# Title",
            "# Title",
            "redirects to another host",
            "more than 5",
            "404",
            "the summary",
            "cannot be converted",
        ],
    );
    assert_eq!(fetched(), 2);
}

#[test]
fn a_search_goes_to_anthropic_brave_or_duckduckgo() {
    let mut desk = Desk::new("anthropic");
    let search = || [call("WebSearch", json!({"query": "a b", "blocked_domains": ["blocked.example"]}))];
    desk.model.state().aside = say("done").and("web_search", json!([{"title": "First", "url": "https://a.example/"}, {"title": "x", "url": "https://www.blocked.example/"}]));
    assert_eq!(desk.auto(search()), ["First\nhttps://a.example/\n"]);

    desk.model.serve(&mut desk.lab, "openai");
    for name in ["BRAVE_BASE_URL", "DUCKDUCKGO_BASE_URL"] {
        desk.lab.set(name, &desk.model.url);
    }
    desk.model.page("/html/", 200, HTML, "a puzzle for robots");
    assert_has(&desk.auto(search())[0], &["The search failed"]);
    desk.model.page("/html/", 200, HTML, r#"<a rel="nofollow" class="result__a" href="//duckduckgo.com/l/?uddg=https%3A%2F%2Fb.example%2F&amp;rut=1">A &amp; B</a>"#);
    assert_eq!(desk.auto(search()), ["A & B\nhttps://b.example/\n"]);
    desk.lab.set("BRAVE_API_KEY", "brave");
    desk.model.page(
        "/res/v1/web/search",
        200,
        "",
        r#"{"web": {"results": [{"title": "Third", "url": "https://c.example/"}]}}"#,
    );
    assert_eq!(desk.auto(search()), ["Third\nhttps://c.example/\n"]);
}
