//! The log, the mouse and the keys.

use super::*;

#[test]
fn the_log_filters_resends_composes_and_exports() {
    let home = Home::new();
    let mut screen = scripted(&home, json!({}));
    screen
        .press("\rfirst\r")
        .see("Echo: first")
        .press("!")
        .press(ESC)
        .press("6/tool:echo ")
        .paste("is:")
        .see("is: takes")
        .see("Log 2 of")
        .press("request\r")
        .see("Log 1 of");
    screen
        .press("w\r")
        .see("wrote 1 entries")
        .press("e")
        .see(r#" {"message":"first"} "#)
        .press(ESC);
    screen.press("m").press(&ctrl('u')).press("{ not json\r");
    eventually("the composed line", || {
        home.read("seen").ends_with("\n{ not json\n")
    });
    assert_eq!(home.read("mcp-tui.jsonl").lines().count(), 2);
}

#[test]
fn the_mouse_selects_and_a_resize_lays_out_again() {
    let home = Home::new();
    let mut screen = demo(&home);
    screen
        .press("\x1b[<0;5;4M")
        .see("Says a message back")
        .resize(80, 24)
        .lose("Prompts 1")
        .see("2 pro 3 res 8 ski 9 e")
        .press("z")
        .lose("Log ")
        .press("?")
        .see("Go to the form, or read the resource");
}

#[test]
fn settings_change_keys_and_a_conflict_is_named_at_the_start() {
    let home = Home::new();
    home.write(
        ".config/mcp-tui/settings.toml",
        "mouse = false\n[keys]\nquit = [\"x\"]\n[colours]\naccent = \"#010203\"\nbad = 208\n",
    );
    let mut screen = demo(&home);
    assert_eq!(screen.see("x quit").press("x").ends(), 0);
    assert!(screen.raw().contains("2;1;2;3") && !screen.raw().contains("?1000h"));
    home.write(".config/mcp-tui/settings.toml", "[keys]\nquit = [\"z\"]\n");
    assert_eq!(
        Terminal::start(&home, &words("--demo"))
            .see("z is bound to both quit and zoom")
            .ends(),
        1
    );
    home.write(".config/mcp-tui/settings.toml", "[keys]\nsend = [\"x\"]\n");
    assert_eq!(
        Terminal::start(&home, &words("--demo"))
            .see("send needs a key")
            .ends(),
        1
    );
}

#[test]
fn a_log_that_was_put_away_stays_away() {
    let home = Home::new();
    demo(&home).press("H").lose("6 Log").press("q").ends();
    assert!(!demo(&home).text().contains("6 Log"));
}
