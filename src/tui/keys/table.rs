//! The one table of bindings. It drives dispatch, the footer, help, the palette and `docs/keys.md`.

/// Where a binding applies. A key that prints a character never does while text is being typed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
pub enum Scope {
    #[strum(to_string = "Lists")]
    List,
    Form,
    #[strum(to_string = "Text fields")]
    Text,
    #[strum(to_string = "Results, frames and pages")]
    Viewer,
    Log,
    #[strum(to_string = "The findings page")]
    Findings,
    #[strum(to_string = "The saved calls")]
    Saved,
    #[strum(to_string = "Choosing the calls of a flow")]
    Choosing,
    #[strum(to_string = "Questions")]
    Dialog,
    Menu,
    #[strum(to_string = "What is shown")]
    Content,
    #[strum(to_string = "Moving")]
    Browse,
    #[strum(to_string = "Any pane")]
    Panes,
    Anywhere,
}

/// The scopes that are in force together.
pub mod stack {
    use super::Scope::{self, *};

    pub const LIST: &[Scope] = &[List, Content, Browse, Panes, Anywhere];
    pub const FORM: &[Scope] = &[Form, Text, Anywhere];
    pub const VIEWER: &[Scope] = &[Viewer, Content, Browse, Panes, Anywhere];
    pub const LOG: &[Scope] = &[Log, Content, Browse, Panes, Anywhere];
    pub const FINDINGS: &[Scope] = &[Findings, Viewer, Content, Browse, Panes, Anywhere];
    pub const SAVED: &[Scope] = &[Saved, Browse, Anywhere];
    pub const CHOOSING: &[Scope] = &[Choosing, Browse, Anywhere];
    pub const DIALOG: &[Scope] = &[Form, Dialog, Text, Anywhere];
    pub const CONFIRM: &[Scope] = &[Dialog, Browse, Anywhere];
    pub const MENU: &[Scope] = &[Menu, Text, Anywhere];
    pub const ALL: &[&[Scope]] = &[
        LIST, FORM, VIEWER, LOG, FINDINGS, SAVED, CHOOSING, DIALOG, CONFIRM, MENU,
    ];
}

pub struct Binding {
    pub action: Action,
    pub scope: Scope,
    /// Separated by spaces. An action without keys is reached through the palette. A key behind
    /// `~` gives way to the user's own, whose settings may be older than it is.
    pub keys: &'static str,
    /// Its word in the footer, if it earns a place there.
    pub hint: &'static str,
    pub description: &'static str,
}

impl Scope {
    pub fn bindings(self) -> impl Iterator<Item = &'static Binding> {
        BINDINGS.iter().filter(move |binding| binding.scope == self)
    }
}

impl Action {
    pub fn binding(self) -> &'static Binding {
        &BINDINGS[self as usize]
    }
}

macro_rules! bindings {
    ($($scope:ident { $($action:ident $keys:literal $hint:literal $description:literal;)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
        #[strum(serialize_all = "kebab-case")]
        pub enum Action {
            $($($action,)*)*
        }

        /// In the order of [`Action`].
        pub const BINDINGS: &[Binding] = &[
            $($(Binding { action: Action::$action, scope: Scope::$scope, keys: $keys, hint: $hint, description: $description },)*)*
        ];
    };
}

bindings! {
    List {
        Open "enter" "open" "Go to the form, or read the resource";
        PreviousList "left h" "" "Go to the list before";
        NextList "right l" "" "Go to the next list";
    }
    Form {
        Proceed "enter" "send" "Go to the next empty required field; with none, send";
        Send "ctrl+s" "" "Send; after a schema warning, send anyway";
        NextField "tab down" "next" "Go to the next field";
        PreviousField "shift+tab up" "" "Go to the field before";
        Toggle "space" "open" "Toggle, open a choice or a branch, or add an item";
        Complete "ctrl+space" "values" "Choose from earlier results and calls, and the server's completions";
        Remove "ctrl+d" "unset" "Unset the field, or remove the item";
        Blank "ctrl+n" "" "Step the field through empty, null and unset";
        MoveUp "shift+up" "" "Move the item up";
        MoveDown "shift+down" "" "Move the item down";
        Undo "ctrl+z" "" "Undo";
        Example "ctrl+x" "example" "Fill the form with an example";
        ToggleJson "ctrl+t" "JSON" "Switch between the form and JSON";
        Editor "ctrl+o" "editor" "Edit the arguments in your editor";
        FromFile "ctrl+f ~alt+o" "" "Read the field's value from a file";
        ResultUp "pageup" "" "Scroll the result up";
        ResultDown "pagedown" "" "Scroll the result down";
    }
    Text {
        NewLine "ctrl+j ~alt+enter" "" "Start a new line";
        Paste "~ctrl+v" "" "Paste what was last copied here";
        LineStart "ctrl+a" "" "Go to the start of the line";
        LineEnd "ctrl+e" "" "Go to the end of the line";
        KillToEnd "ctrl+k" "" "Delete to the end of the line";
        KillToStart "ctrl+u" "" "Delete to the start of the line";
        KillWord "ctrl+w" "" "Delete the word before the cursor";
    }
    Viewer {
        Follow "enter" "row" "Follow a link, open a row or a long string, or fold";
        Fold "space" "fold" "Fold or unfold; in a table, sort by the column";
        Table "~T" "tree" "Show tables as trees, or as tables again";
        FoldOrParent "left h" "" "Fold, or go to the parent; in a table, go left";
        Unfold "right l" "" "Unfold; in a table, go right";
        FoldAll "-" "" "Fold everything";
        UnfoldAll "+" "" "Unfold everything";
        NextMatch "n" "" "Go to the next match";
        PreviousMatch "N" "" "Go to the match before";
        Wrap "W" "" "Wrap long strings, or cut them";
        CopyPath "." "" "Copy the path";
    }
    Log {
        OpenFrame "enter" "frame" "Go into the frame";
        Partner "%" "" "Go to the request's answer, or the answer's request";
        UnfoldProgress "~space" "progress" "Show each step of progress, or only the latest";
        Clock "~T" "clock" "Show the time of day, or the time since the start";
        AllServers "A" "" "Show the log of all servers, or of this one";
    }
    Findings {
        Probe "~x" "probe" "Run the probes of `check`, on a process or connection of their own";
    }
    Saved {
        RunSaved "~enter" "run" "Run the call, after those whose values it needs";
        RunAllSaved "~r" "run all" "Run all the calls";
        EditSaved "~e" "edit" "Edit the call";
        PinSaved "~p" "pin" "Pin all the calls, so that they run again after each restart";
        ShowSavedResult "~o" "result" "Go to the call's result";
        AcceptSnapshot "~u" "accept" "Run the call, and accept its result as its snapshot";
        MoveSavedUp "~shift+up ~K" "" "Move the call up";
        MoveSavedDown "~shift+down ~J" "" "Move the call down";
        DeleteSaved "~ctrl+d ~delete" "delete" "Delete the call";
    }
    Choosing {
        SaveFlow "~enter" "save" "Save the chosen calls as a flow";
        ChooseCall "~space" "choose" "Choose the call, or leave it out";
    }
    Dialog {
        Yes "y" "yes" "Say yes";
        No "n ctrl+b ~alt+n" "decline" "Say no, or decline the request";
    }
    Menu {
        Choose "enter" "choose" "Choose the entry, or keep the text";
        NextEntry "down tab ctrl+n" "" "Go to the next entry";
        PreviousEntry "up shift+tab" "" "Go to the entry before";
        Forget "ctrl+d" "forget" "Forget a server that you saved, or a recent target";
    }
    Content {
        Search "/" "find" "Filter a list, a table or the log, or search a result";
        Jq "|" "jq" "Filter the result or the frame with jq";
        Raw "v" "raw" "Show the exact bytes, or the readable view";
        Copy "y" "copy" "Copy what is selected";
        Write "w" "CSV" "Write the block, the table or the log to a file";
    }
    Browse {
        Up "up k" "" "Move up";
        Down "down j" "" "Move down";
        PageUp "pageup" "" "Move a page up";
        PageDown "pagedown" "" "Move a page down";
        Top "g home" "" "Go to the top";
        Bottom "G end" "" "Go to the bottom; in the log, follow it again";
    }
    Panes {
        Quit "q" "quit" "Quit";
        Details "0" "" "Show the server's details";
        FocusTools "1" "" "Go to the tools";
        FocusPrompts "2" "" "Go to the prompts";
        FocusResources "3" "" "Go to the resources";
        FocusForm "4" "" "Go to the form";
        FocusResult "5" "" "Go to the result";
        FocusLog "6" "" "Go to the log";
        Notifications "~7" "" "Go to the log, showing only notifications or all again";
        FocusSkills "~8" "" "Go to the skills, if the server has any";
        FocusEvents "~9" "" "Go to the events, if the server has any";
        NextPane "tab" "" "Go to the next pane";
        PreviousPane "shift+tab" "" "Go to the pane before";
        Zoom "z" "" "Zoom the pane";
        Repeat "r" "again" "Send the last call again";
        Subscribe "s" "subscribe" "Subscribe to the resource or the event, or unsubscribe";
        EditCall "e" "edit" "Load this call's arguments, or edit this request to send it again";
        EarlierResult "[" "" "Show the result before";
        LaterResult "]" "" "Show the next result";
        Compare "c" "" "Compare this result with another";
        Pin "p" "pin" "Pin the call, so that it runs again after each restart";
        SaveCall "b" "save" "Save the call under a name, with expectations";
        SavedCalls "~B" "" "Show the saved calls, to run or change them";
        MakeFlow "~F" "" "Save calls of this run as a flow, which passes their values on";
        Changes "D" "" "Show how the item's definition has changed";
        OpenApp "o" "" "Read the ui:// resource of the tool's app";
        Activity "a" "" "Show running calls and tasks";
        Findings "f" "findings" "Show the checker's findings, advice and token costs";
        NextClient "~V" "" "Show tools and results as the next client gives them to its model";
        Timeline "t" "timeline" "Show the timeline of calls";
        Compose "m" "" "Compose any message, to be sent byte for byte";
        LogLevel "L" "" "Set the log level";
        Servers "S" "" "Connect to another server";
        NextServer ">" "" "Go to the next server";
        PreviousServer "<" "" "Go to the server before";
        HideLog "~H" "" "Put the log away, or bring it back";
        BorderLeft "~shift+left ~alt+left" "" "Move the border left";
        BorderRight "~shift+right ~alt+right" "" "Move the border right";
        BorderUp "~shift+up ~alt+up" "" "Move the border up";
        BorderDown "~shift+down ~alt+down" "" "Move the border down";
        ResetBorders "~=" "" "Let the borders follow the content again";
        Reveal "*" "" "Reveal secrets, or mask them again";
    }
    Anywhere {
        Back "esc" "back" "Go one step back";
        Help "? f1 ~alt+h" "help" "Show the keys of this pane";
        Palette ": ctrl+p ~alt+p ~f4" "palette" "Find any action, tool, prompt or resource";
        Cancel "ctrl+c" "cancel" "Cancel the newest running call; with none, twice to quit";
        Restart "R ctrl+r" "" "Restart or redial the server";
        Answer "i ctrl+q ~alt+i" "answer" "Answer what a server is waiting for";
        Reconnect "~C ~alt+c" "" "Change the revision, headers, variables or capabilities";
        OpenFile "~E ~alt+e" "" "Open a traceback's file and line in your editor";
        AssumePkce "~P ~f2" "assume PKCE" "Log in though the issuer does not advertise PKCE";
        Recall "ctrl+l" "" "Load the arguments of the call before, from earlier runs too";
        Definition "d ctrl+g ~alt+g" "" "Read the whole description, the parameters and the schemas";
        CopyCommand "Y ctrl+y" "" "Copy the call as a command line, or an HTTP request as curl";
        Load "~M ~alt+m" "" "Make many calls with the form's arguments, and chart them";
        Fuzz "~Z ~alt+z" "" "Call the tool with arguments made from its schema, to find what breaks it";
        SendAsTask "" "" "Send the call as a task";
        SubscribeByPoll "" "" "Subscribe to the event by poll";
        SubscribeByWebhook "" "" "Subscribe to the event by webhook";
        EditMeta "" "" "Edit the _meta of this call";
        EditRoots "" "" "Edit the roots";
        Ping "" "" "Ping the server";
        ReloadLists "" "" "Load the lists again";
        ClearHistory "" "" "Clear this server's argument history";
        LogIn "" "" "Log in to the server anew, though it has not asked";
        LogOut "" "" "Log out of the server, and revoke its tokens";
        Disconnect "" "" "Disconnect from the server";
    }
}
