//! For each rule, a script that breaks it and one that comes close. `«a|b»` is the only difference
//! between the two.

use strum::VariantArray;

use super::Rule::*;
use super::*;
use crate::traffic::Channel;

const LEGACY: &str = r#"
> "id":0,"method":"initialize","params":{"capabilities":{"elicitation":{},"sampling":{}}}
< "id":0,"result":{"protocolVersion":"2025-11-25","capabilities":{"logging":{},"tools":{},"completions":{}},"serverInfo":{"name":"s","version":"1"}}
> "method":"notifications/initialized""#;

const MODERN: &str = r#"
> "id":0,"method":"server/discover"
< "id":0,"result":{"supportedVersions":["2026-07-28"],"capabilities":{"logging":{},"tools":{}},CACHED}"#;

const SHORTHANDS: [(&str, &str); 21] = [
    (
        "SKILL_LIST",
        r#"> "id":8,"method":"skills/list" ; < "id":8,"result":{CACHED,"skills":"#,
    ),
    (
        "SKILL_ENTRY",
        r#""uri":"skill://a/SKILL.md","frontmatter":{"name":"a","description":"d"}"#,
    ),
    (
        "SKILL_FILE",
        r#"{"uri":"skill://a/SKILL.md","size":31,"digest":"sha256:81f62cc77d0c68059fd131fe5f32e77d8bb35c4ac85145bf09d5e47e2de80378"}"#,
    ),
    (
        "SKILL_READ",
        r#"> "id":1,"method":"resources/read","params":{"uri":"skill://a/SKILL.md"} ; < "id":1,"result":{CACHED,"contents":[{"uri":"skill://a/SKILL.md","text":"#,
    ),
    (
        "EVENT_LIST",
        r#"> "id":8,"method":"events/list" ; < "id":8,"result":{DONE,"events":[{"name":"e","payloadSchema":{"required":["n"]},"delivery":"#,
    ),
    (
        "EVENT_STREAM",
        r#"> "id":1,"method":"events/stream","params":{"name":"e"}"#,
    ),
    (
        "EVENT_BODY",
        r#""eventId":"1","name":"e","timestamp":"2027-01-04T12:00:00Z","data":"#,
    ),
    (
        "EXTENDED",
        r#"> "id":0,"method":"server/discover" ; < "id":0,"result":{"supportedVersions":["2026-07-28"],"capabilities":{"resources":{},"extensions":{"io/skills":{},"io/events":{}}},CACHED}"#,
    ),
    ("LEGACY", LEGACY),
    ("MODERN", MODERN),
    ("CACHED", r#"DONE,"ttlMs":0,"cacheScope":"public""#),
    ("DONE", r#""resultType":"complete",INFO"#),
    (
        "INFO",
        r#""_meta":{"io/serverInfo":{"name":"s","version":"1"}}"#,
    ),
    ("HTTP", r#"! {"event":"starting","transport":"http"}"#),
    (
        "POST",
        r#"H {"method":"POST","requestHeaders":{"accept":"text/event-stream"}"#,
    ),
    (
        "CALL",
        r#"> "id":1,"method":"tools/call","params":{"name":"t","_meta":{"progressToken":7,"io/clientCapabilities":{"roots":{}}}}"#,
    ),
    (
        "LISTEN",
        r#"> "id":1,"method":"subscriptions/listen","params":{"notifications":{"toolsListChanged":true}}"#,
    ),
    (
        "ACK",
        r#"< "method":"notifications/subscriptions/acknowledged","params":{"notifications":{},"_meta":{"io/subscriptionId":1}}"#,
    ),
    (
        "TOOLS",
        "> \"id\":9,\"method\":\"tools/list\"\n< \"id\":9,\"result\":{CACHE,\"tools\":",
    ),
    (
        "TASK",
        r#""taskId":"t","createdAt":"","lastUpdatedAt":"","ttl":1,"ttlMs":1"#,
    ),
    ("OBJECT", r#""inputSchema":{"type":"object"}"#),
];

fn judged(script: &str) -> Judgments {
    let script = SHORTHANDS
        .iter()
        .fold(script.to_owned(), |script, (short, long)| {
            script.replace(short, long)
        });
    let script = script.replace(" ; ", "\n").replace(
        "CACHE",
        r#""resultType":"complete","_meta":{"io/serverInfo":{"name":"s","version":"1"}},"ttlMs":0,"cacheScope":"public""#,
    );
    let mut checker = Checker::new(Default::default());
    let mut judgments = Judgments::default();
    for line in script
        .replace("io/", "io.modelcontextprotocol/")
        .lines()
        .filter(|line| !line.is_empty())
    {
        let (channel, bytes) = match line.split_at(2) {
            ("> ", members) => (Channel::Sent, format!(r#"{{"jsonrpc":"2.0",{members}}}"#)),
            ("< ", members) => (
                Channel::Received,
                format!(r#"{{"jsonrpc":"2.0",{members}}}"#),
            ),
            ("<<", frame) => (Channel::Received, frame.to_owned()),
            ("! ", facts) => (Channel::Lifecycle, facts.to_owned()),
            ("H ", facts) => (Channel::Http, facts.to_owned()),
            (_, text) => (Channel::Stderr, text.to_owned()),
        };
        checker.judge(0, &Entry::new(0, channel, bytes.into()), &mut judgments);
    }
    judgments
}

fn broken_by(script: &str) -> Vec<Rule> {
    let findings = judged(script).findings;
    let mut rules: Vec<Rule> = findings.into_iter().map(|finding| finding.rule).collect();
    rules.dedup();
    rules
}

/// None for the rules that only `check` can try, which the suite tests against servers.
fn script(rule: Rule) -> Option<String> {
    let completions = format!(
        r#"LEGACY ; > "id":1,"method":"completion/complete" ; < "id":1,"result":{{"completion":{{"values":[«"a",|»{}"a"]}}}}"#,
        r#""a","#.repeat(99)
    );
    let script = match rule {
        Unanswered | Crash | UnknownMethod | UnknownResource | UnknownPrompt | UnknownTask
        | SetLevel | UnknownVersion | MissingMeta | HeaderMismatch | ForeignOrigin
        | EndedSession | ResourceMetadata | IssuerMetadata | Pkce => return None,
        Undeclared => {
            r#"LEGACY ; > "id":1,"method":"prompts/list" ; < "id":1,"result":{"prompts":[«{"name":"p"}|»]}"#
        }
        SkillName => {
            r#"EXTENDED ; SKILL_LIST[{"uri":"skill://«b|x/a»/SKILL.md","frontmatter":{"name":"a","description":"d"},"resources":"dynamic"}]}"#
        }
        SkillManifest => {
            r#"EXTENDED ; SKILL_LIST[{SKILL_ENTRY,"resources":[«SKILL_FILE,|»SKILL_FILE]}]}"#
        }
        SkillLimits => {
            r#"EXTENDED ; SKILL_LIST[«{SKILL_ENTRY,"resources":"dynamic"},|»{SKILL_ENTRY,"resources":"dynamic"}]}"#
        }
        SkillContent => {
            r#"EXTENDED ; SKILL_LIST[{SKILL_ENTRY,"resources":[SKILL_FILE]}]} ; SKILL_READ"---\nname: a\ndescription: «e|d»\n---\n"}]} ; SKILL_LIST[{SKILL_ENTRY,"resources":[SKILL_FILE]}]}"#
        }
        SkillFrontmatter => {
            r#"EXTENDED ; SKILL_LIST[{SKILL_ENTRY,"resources":"dynamic"}]} ; SKILL_READ"---\nname: a\ndescription: «e|'d'»\n---\n"}]} ; ! {"event":"closed"}"#
        }
        EventType => r#"EXTENDED ; EVENT_LIST[«|"poll"»]}]}"#,
        EventPayload => {
            r#"EXTENDED ; EVENT_LIST["poll"]}]} ; > "id":1,"method":"events/poll","params":{"name":"e"} ; < "id":1,"result":{DONE,"events":[{EVENT_BODY{"«m|n»":1}}]}"#
        }
        EventStream => {
            r#"EXTENDED ; EVENT_STREAM ; < "method":"notifications/events/«heartbeat|active»","params":{"heartbeatMs":1,"_meta":{"io/subscriptionId":1}}"#
        }
        EventHeartbeat => r#"EXTENDED ; ! {"event":"«no-heartbeat|note»"}"#,
        WebhookDelivery => {
            r#"EXTENDED ; ! {"event":"«bad-delivery|delivered»","headers":{"x-mcp-subscription-id":"s"},"size":9,"body":{EVENT_BODY{}}}"#
        }
        WebhookSize => {
            r#"EXTENDED ; ! {"event":"delivered","headers":{"x-mcp-subscription-id":"s"},"size":26214«5|4»,"body":{EVENT_BODY{}}}"#
        }
        StdoutNoise => "LEGACY ; «<<|E »Listening on 3000",
        BadEnvelope => r#"LEGACY ; <<{"jsonrpc":"«1.0|2.0»","method":"x"}"#,
        StrayResponse => r#"LEGACY ; < "id":«5|null»,"error":{"code":-32700,"message":"m"}"#,
        BadError => r#"LEGACY ; CALL ; < "id":1,"error":{"code":«"1"|1»,"message":"m"}"#,
        NotificationId => r#"LEGACY ; < «"id":1,|»"method":"notifications/x""#,
        BadRequestId => r#"LEGACY ; < "id":1,"method":"ping" ; < "id":«1|"1"»,"method":"ping""#,
        Batch => {
            r#"> "id":0,"method":"initialize" ; < "id":0,"result":{"protocolVersion":"«2025-06-18|2025-03-26»","capabilities":{},"serverInfo":{"name":"s","version":"1"}} ; <<[{"jsonrpc":"2.0","method":"x"}]"#
        }
        BadShape => {
            r#"LEGACY ; CALL ; < "id":1,"result":{"content":[{"type":"text","text":«1|""»}]}"#
        }
        BadMetaKey => r#"LEGACY ; < "method":"x","params":{"_meta":{"«1com|com».example/a_b":1}}"#,
        EarlyRequest => r#"< "id":1,"method":"«roots/list|ping»""#,
        Unnegotiated => {
            r#"LEGACY ; < "id":1,"method":"«roots/list|sampling/createMessage»","params":{"messages":[],"maxTokens":1}"#
        }
        PingReply => r#"LEGACY ; > "id":1,"method":"ping" ; < "id":1,"result":{"«pong|_meta»":{}}"#,
        NoDiscover => {
            r#"«MODERN|LEGACY» ; > "id":1,"method":"server/discover" ; < "id":1,"error":{"code":-32601,"message":"m"}"#
        }
        ResultType => {
            r#"MODERN ; CALL ; < "id":1,"result":{"resultType":"«done|complete»",INFO,"content":[]}"#
        }
        NoServerInfo => {
            r#"«MODERN|LEGACY» ; CALL ; < "id":1,"result":{"resultType":"complete","content":[]}"#
        }
        ServerRequest => r#"«MODERN|LEGACY» ; < "id":1,"method":"ping""#,
        ReservedCode => {
            r#"MODERN ; CALL ; < "id":1,"error":{"code":«-32023|-32019»,"message":"m"}"#
        }
        ErrorData => {
            r#"MODERN ; CALL ; < "id":1,"error":{"code":-32021,"message":"m","data":{«|"requiredCapabilities":{}»}}"#
        }
        HttpContentType => {
            r#"HTTP ; LEGACY ; POST,"status":200,"requestBody":{"id":1,"method":"x"},"responseHeaders":{"content-type":"«text/plain|Application/JSON;charset=utf-8»"}}"#
        }
        HttpAck => {
            r#"HTTP ; LEGACY ; POST,"status":«200|202»,"requestBody":{"method":"x"},"responseHeaders":{"content-length":"0"}}"#
        }
        HttpStatus => {
            r#"HTTP ; MODERN ; CALL ; POST,"status":«400|404»,"requestBody":{"id":1,"method":"x"}} ; < "id":1,"error":{"code":-32601,"message":"m"}"#
        }
        GetStatus => {
            r#"HTTP ; LEGACY ; H {"method":"GET","status":«404|405»,"requestHeaders":{"accept":"text/event-stream"}}"#
        }
        GetResponse => r#"«LEGACY|MODERN» ; ! {"event":"response-on-get"}"#,
        SessionIdChars => {
            r#"HTTP ; POST,"status":200,"requestBody":{"id":0,"method":"initialize"},"responseHeaders":{"content-type":"application/json","mcp-session-id":"a« |~»b"}}"#
        }
        EventIdReused => r#"«LEGACY|MODERN» ; ! {"event":"repeated-event-id"}"#,
        StreamLingers => r#"LEGACY ; ! {"event":"«stream-lingered|note»"}"#,
        NoEndpoint => r#"! {"event":"«no-endpoint|lost»"}"#,
        IgnoresEof => r#"«MODERN|LEGACY» ; ! {"event":"outlived-input"}"#,
        ProgressToken => {
            r#"LEGACY ; CALL ; «< "id":1,"result":{"content":[]}|> "method":"notifications/cancelled","params":{"requestId":1}» ; < "method":"notifications/progress","params":{"progressToken":7,"progress":1}"#
        }
        ProgressOrder => {
            r#"LEGACY ; CALL ; < "method":"notifications/progress","params":{"progressToken":7,"progress":1} ; < "method":"notifications/progress","params":{"progressToken":7,"progress":«1|1.1»}"#
        }
        ServerCancel => {
            r#"MODERN ; «CALL|LISTEN» ; < "method":"notifications/cancelled","params":{"requestId":1}"#
        }
        LogUndeclared => {
            r#"> "id":0,"method":"initialize" ; < "id":0,"result":{"protocolVersion":"2024-11-05","capabilities":{«|"logging":{}»},"serverInfo":{"name":"s","version":"1"}} ; < "method":"notifications/message","params":{"level":"info","data":1}"#
        }
        LogUnasked => {
            r#"MODERN ; > "id":1,"method":"x","params":{"_meta":{«|"io/logLevel":"info"»}} ; < "method":"notifications/message","params":{"level":"info","data":1}"#
        }
        ListenAck => {
            r#"MODERN ; LISTEN ; «|ACK» ; < "method":"notifications/tools/list_changed","params":{"_meta":{"io/subscriptionId":1}}"#
        }
        ListenId => {
            r#"MODERN ; LISTEN ; ACK ; < "method":"notifications/tools/list_changed","params":{"_meta":{"io/subscriptionId":«"1"|1»}}"#
        }
        ListenUnasked => {
            r#"MODERN ; LISTEN ; ACK ; < "method":"notifications/«prompts|tools»/list_changed","params":{"_meta":{"io/subscriptionId":1}}"#
        }
        InputMethod => {
            r#"MODERN ; > "id":1,"method":"prompts/«list|get»" ; < "id":1,"result":{"resultType":"input_required",INFO,"requestState":"s"}"#
        }
        InputEmpty => {
            r#"MODERN ; CALL ; < "id":1,"result":{"resultType":"input_required",INFO«|,"requestState":""»}"#
        }
        InputUndeclared => {
            r#"MODERN ; CALL ; < "id":1,"result":{"resultType":"input_required",INFO,"inputRequests":{"k":{"method":"«sampling/createMessage|roots/list»","params":{"messages":[],"maxTokens":1}}}}"#
        }
        CacheFields => {
            r#"MODERN ; > "id":1,"method":"tools/list" ; < "id":1,"result":{DONE,"tools":[],"ttlMs":«-1|0»,"cacheScope":"private"}"#
        }
        CacheScopeVaries => {
            r#"MODERN ; TOOLS[]} ; > "id":1,"method":"tools/list","params":{«"cursor":"c"|»} ; < "id":1,"result":{DONE,"tools":[],"ttlMs":0,"cacheScope":"private"}"#
        }
        CompletionSize => &completions,
        ToolSchema => {
            r#"LEGACY ; TOOLS[{"name":"t","inputSchema":{"type":"object","properties":{"a":«{"type":"text"}|{}»}}}]}"#
        }
        ToolName => r#"LEGACY ; TOOLS[{"name":"a«/|.»b",OBJECT}]}"#,
        ToolOrder => {
            r#"MODERN ; TOOLS[{"name":"a",OBJECT},{"name":"b",OBJECT}]} ; TOOLS[{"name":"b",OBJECT},{"name":"«a|c»",OBJECT}]}"#
        }
        ToolHeader => {
            r#"MODERN ; TOOLS[{"name":"t","inputSchema":{"type":"object","properties":{"a":{"type":"«number|integer»","x-mcp-header":"A"}}}}]}"#
        }
        ToolOutput => {
            r#"LEGACY ; TOOLS[{"name":"t",OBJECT,"outputSchema":{"type":"object","required":["a"]}}]} ; CALL ; < "id":1,"result":{"isError":«false|true»,"structuredContent":{},"content":[{"type":"text","text":""}]}"#
        }
        ToolOutputText => {
            r#"LEGACY ; CALL ; < "id":1,"result":{"structuredContent":{},"content":[«|{"type":"text","text":"{}"}»]}"#
        }
        BadBase64 => {
            r#"LEGACY ; CALL ; < "id":1,"result":{"content":[{"type":"image","mimeType":"image/png","data":"«data:,|»AAAA"}]}"#
        }
        ElicitMode => {
            r#"LEGACY ; < "id":1,"method":"elicitation/create","params":{"mode":"«url|form»","message":"m","url":"a:b","elicitationId":"e","requestedSchema":{"type":"object","properties":{}}}"#
        }
        ElicitSchema => {
            r#"LEGACY ; < "id":1,"method":"elicitation/create","params":{"message":"m","requestedSchema":{"type":"object","properties":{"a":{"type":"array","items":{"type":"string","«examples|enum»":[]}}}}}"#
        }
        SamplingTools => {
            r#"LEGACY ; < "id":1,"method":"sampling/createMessage","params":{"messages":[],"maxTokens":1,"«tools|stopSequences»":[]}"#
        }
        SamplingResults => {
            r#"LEGACY ; < "id":1,"method":"sampling/createMessage","params":{"maxTokens":1,"messages":[{"role":"assistant","content":{"type":"tool_use","id":"a","name":"t","input":{}}},{"role":"user","content":[{"type":"tool_result","content":[],"toolUseId":"«b|a»"}]}]}"#
        }
        TaskReopened => {
            r#"LEGACY ; < "method":"notifications/tasks/status","params":{TASK,"status":"«failed|input_required»"} ; < "method":"notifications/tasks/status","params":{TASK,"status":"working"}"#
        }
        TaskUnasked => {
            r#"MODERN ; > "id":1,"method":"tools/call","params":{"_meta":{"io/clientCapabilities":{"extensions":{«|"io/tasks":{}»}}}} ; < "id":1,"result":{"resultType":"task",INFO,TASK,"status":"working"}"#
        }
        TaskPayload => {
            r#"MODERN ; > "id":1,"method":"tasks/get" ; < "id":1,"result":{DONE,TASK,"status":"«completed|cancelled»"}"#
        }
    };
    Some(script.to_owned())
}

#[test]
fn each_rule_is_broken_by_one_script_and_not_by_its_near_twin() {
    for &rule in Rule::VARIANTS {
        let Some(script) = script(rule) else { continue };
        let (before, rest) = script.split_once('«').unwrap();
        let (choices, after) = rest.split_once('»').unwrap();
        let (breaking, keeping) = choices.split_once('|').unwrap();
        assert_eq!(broken_by(&format!("{before}{breaking}{after}")), [rule]);
        assert_eq!(
            broken_by(&format!("{before}{keeping}{after}")),
            [],
            "the twin of {rule}"
        );
    }
}

#[test]
fn a_skill_that_was_edited_after_its_listing_breaks_no_rule() {
    let older = r#"{"uri":"skill://a/SKILL.md","frontmatter":{"name":"a","description":"old"},"resources":"dynamic"}"#;
    let read = r#"SKILL_READ"---\nname: a\ndescription: d\n---\n"}]}"#;
    let script = format!(
        r#"EXTENDED ; SKILL_LIST[{older}]}} ; {read} ; SKILL_LIST[{{SKILL_ENTRY,"resources":[SKILL_FILE]}}]}} ; ! {{"event":"closed"}}"#
    );
    assert_eq!(broken_by(&script), []);
}

#[test]
fn a_legacy_server_may_answer_the_probe_in_any_way() {
    for answer in [
        r#"< "id":5,"error":{}"#,
        r#"< "id":null,"error":{}"#,
        r#"< "id":"x","result":{}"#,
        r#"<<{"id":5,"result":{}}"#,
    ] {
        assert_eq!(
            broken_by(&format!(
                r#"> "id":5,"method":"server/discover" ; {answer} ; LEGACY"#
            )),
            [],
            "{answer}"
        );
    }
}

#[test]
fn a_banner_without_a_line_break_is_named() {
    let findings = judged(r#"<<ready{"jsonrpc":"2.0","method":"x"}"#).findings;
    assert_eq!(
        findings[0].found,
        "\"ready\" with no line break, in front of a message"
    );
}

#[test]
fn a_finding_names_its_method_and_item_shows_the_value_and_says_what_to_change() {
    let script = r#"LEGACY ; TOOLS[{"name":"a",OBJECT},{"name":"b",OBJECT,"title":null,"annotations":{"readOnlyHint":"true"}}]}"#;
    let findings = judged(script).findings;
    let told: Vec<_> = findings
        .iter()
        .map(|finding| format!("{} | {} | {}", finding.place(), finding.found, finding.fix))
        .collect();
    assert_eq!(
        told,
        [
            "tools/list b, entry 1 at .result.tools[1].title | null where a string belongs | leave it out when it has no value",
            r#"tools/list b, entry 1 at .result.tools[1].annotations.readOnlyHint | a string where true or false belongs: "true" | make it true or false"#,
        ]
    );
}

#[test]
fn a_rule_counts_as_tried_only_once_traffic_could_have_broken_it() {
    let is_tried = |script: &str, rule| {
        judged(script)
            .tried
            .iter()
            .any(|(_, tried)| tried.contains(rule))
    };
    let progress = r#"LEGACY ; CALL ; < "method":"notifications/progress","params":{"progressToken":7,"progress":1}"#;
    assert!(is_tried("LEGACY", BadShape));
    assert!(!is_tried("LEGACY", ProgressToken));
    assert!(!is_tried("LEGACY", ServerRequest));
    assert!(is_tried(progress, ProgressToken));
    assert!(!is_tried(progress, ProgressOrder));
}

#[test]
fn a_member_of_a_later_revision_is_advice_since_the_sdk_refuses_it() {
    let script = format!(
        r#"{} ; TOOLS[{{"name":"t",OBJECT,"icons":"a.png"}}]}}"#,
        LEGACY.replace("2025-11-25", "2025-06-18")
    );
    let judgments = judged(&script);
    assert_eq!(judgments.findings, []);
    assert!(
        judgments.advice[0]
            .1
            .text
            .contains(".result.tools[0].icons is a string")
    );
}

#[test]
fn answers_under_retyped_ids_are_still_judged_by_their_own_revision() {
    let script = format!(
        r#"{} ; > "id":1,"method":"tools/list" ; < "id":"1","result":{{DONE,"tools":[]}}"#,
        MODERN.replace(r#"< "id":0"#, r#"< "id":"0""#)
    );
    assert_eq!(broken_by(&script), [StrayResponse, CacheFields]);
}
