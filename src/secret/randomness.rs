//! Estimates whether text is random or a human-chosen name, by comparing the bits needed to encode
//! it as each.
//!
//! This is a heuristic with no guarantee. `docs/development.md` gives the error rates.

/// The cost in bits of one letter (column) following another (row), from `a` to `z`. Each digit is
/// -log2 of the pair's frequency in the words of Debian 12's package names, rounded and capped at
/// 9.
#[rustfmt::skip]
const NEXT_LETTER_BITS: [&[u8; 26]; 26] = [
    b"85447758596443849343567767", b"45454556456446457445466667", b"37564773593468359454578879",
    b"34552557387556458556577869", b"45445668797453657234766578", b"36564469298467369444587759",
    b"46652655488455459345477878", b"27662789388667359554587859", b"52455659897453459544869697",
    b"36553666497656457626467788", b"35552756387556459544576868", b"47653789197579469855578868",
    b"25653668397457338656588979", b"47443537476665469743568768", b"65447658676443449344565689",
    b"37553664497467449454587849", b"56557767679348657553276788", b"36552668396656369644568959",
    b"47463774496556446742576859", b"37563674396568359345587858", b"55555658497443749333889697",
    b"36552768297656469655689979", b"36653665397545468445787679", b"55444566486536548543776658",
    b"45454657687444437534676797", b"36662677387556478656677644",
];

/// Abbreviations that are common in names, but that the letter-pair table would score as random.
#[rustfmt::skip]
const ABBREVIATIONS: [&str; 20] = [
    "3rd", "a11y", "amd64", "arm64", "aws", "b2b", "e2e", "ec2", "i18n", "jdk", "k8s", "l10n", "log4j", "npm", "p2p",
    "pkg", "s3", "sdk", "slf4j", "x86",
];

/// How many more bits text must cost as a name than as random text to count as random. Single-case
/// text needs the wider margin, because nothing shows where its words start.
const MARGIN_FOR_BOTH_CASES: f32 = 6.0;
const MARGIN_FOR_ONE_CASE: f32 = 10.0;
/// The margin in bits for the most random substring of a text. This detects a token that follows a
/// long name.
const MARGIN_FOR_A_STRETCH: f32 = 24.0;

/// The kinds of word that a name is split into. `MyAPI-npm2` has one of each.
#[derive(Clone, Copy, PartialEq)]
enum Word {
    Separator,
    Lower,
    Capitalised,
    Upper,
    Number,
}

/// The cost in bits of one kind of word (column) following another (row), in the order of `Word`.
const NEXT_WORD_BITS: [[f32; 5]; 5] = [
    [1.0, 1.0, 2.0, 4.0, 4.0],
    [1.0, 0.0, 4.0, 6.0, 4.0],
    [1.5, 0.0, 1.0, 5.0, 5.0],
    [1.5, 0.0, 1.5, 0.0, 3.0],
    [1.0, 4.0, 3.0, 4.0, 0.0],
];

/// The cost in bits of encoding a word's length as part of a name: the rarer the length, the higher
/// the cost. Rows are in the order of `Word`. Columns are lengths of 1 to 5 characters, then 6 or
/// more.
const LENGTH_BITS: [[f32; 6]; 5] = [
    [0.0; 6],
    [5.0, 4.0, 2.5, 2.5, 3.0, 3.0],
    [0.0, 5.0, 3.0, 2.5, 2.5, 2.5],
    [3.0, 2.0, 2.0, 3.0, 4.0, 5.0],
    [1.0, 2.0, 3.0, 3.0, 4.0, 4.0],
];

/// Whether the text is more likely to be random than to be a name.
pub fn is_high(text: &str) -> bool {
    let has = |class: fn(&u8) -> bool| text.as_bytes().iter().any(class);
    let has_both_cases = has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase);
    let bits_if_random = match (has_both_cases, has(|byte| !byte.is_ascii_alphabetic())) {
        (true, true) => 6.0,
        (true, false) => 5.7,
        (false, true) => 5.17,
        (false, false) => 4.7,
    };
    let (text, margin) = match has_both_cases {
        true => (text.to_owned(), MARGIN_FOR_BOTH_CASES),
        false => (text.to_ascii_lowercase(), MARGIN_FOR_ONE_CASE),
    };
    let (mut whole, mut stretch, mut previous) = (0.0, 0.0_f32, Word::Separator);
    let mut rest = text.as_bytes();
    while !rest.is_empty() {
        let (kind, word) = first_word(rest);
        // Of all separators, only those of base64url are likely in a random text.
        let is_in_alphabet =
            kind != Word::Separator || (has_both_cases && b"-_".contains(&word[0]));
        let as_random = match is_in_alphabet {
            true => bits_if_random * word.len() as f32,
            false => 12.0,
        };
        let as_name = NEXT_WORD_BITS[previous as usize][kind as usize] + bits_of(kind, word);
        whole += as_name - as_random;
        stretch = (stretch + as_name - as_random).max(0.0);
        if stretch > MARGIN_FOR_A_STRETCH {
            return true;
        }
        (previous, rest) = (kind, &rest[word.len()..]);
    }
    whole > margin
}

/// Returns the first word of the text and its kind. An abbreviation counts as a separator, because
/// both suggest a name.
fn first_word(text: &[u8]) -> (Word, &[u8]) {
    let abbreviation_at = |at: usize| {
        let first = text[at].to_ascii_lowercase();
        let candidates = ABBREVIATIONS
            .iter()
            .filter(|known| known.as_bytes()[0] == first);
        let mut all = candidates.filter_map(|known| {
            let found = text.get(at..at + known.len())?;
            found
                .eq_ignore_ascii_case(known.as_bytes())
                .then_some(found)
        });
        all.next()
    };
    if let Some(abbreviation) = abbreviation_at(0) {
        return (Word::Separator, abbreviation);
    }
    let is_lower = |at: usize| text.get(at).is_some_and(u8::is_ascii_lowercase);
    let kind = match text[0] {
        b'a'..=b'z' => Word::Lower,
        b'A'..=b'Z' if is_lower(1) => Word::Capitalised,
        b'A'..=b'Z' => Word::Upper,
        b'0'..=b'9' => Word::Number,
        _ => Word::Separator,
    };
    let goes_on = |&at: &usize| match kind {
        Word::Separator => false,
        Word::Lower | Word::Capitalised => is_lower(at),
        Word::Upper => text[at].is_ascii_uppercase() && !is_lower(at + 1),
        Word::Number => text[at].is_ascii_digit(),
    };
    let more = (1..text.len()).take_while(|at| goes_on(at) && abbreviation_at(*at).is_none());
    (kind, &text[..=more.count()])
}

/// The cost in bits of encoding a word of this kind as part of a name.
fn bits_of(kind: Word, word: &[u8]) -> f32 {
    let length = LENGTH_BITS[kind as usize][word.len().min(6) - 1];
    let index = |letter: u8| usize::from(letter.to_ascii_lowercase() - b'a');
    let pair = |pair: &[u8]| f32::from(NEXT_LETTER_BITS[index(pair[0])][index(pair[1])] - b'0');
    let as_spoken = || 4.3 + word.windows(2).map(pair).sum::<f32>();
    let as_acronym = 4.7 * word.len() as f32;
    length
        + match kind {
            Word::Separator => 0.0,
            Word::Number => 3.3 * word.len() as f32,
            _ if word.len() > 4 => as_spoken(),
            Word::Upper => as_spoken().min(as_acronym + 1.0),
            _ => as_spoken().min(as_acronym + 3.0),
        }
}
