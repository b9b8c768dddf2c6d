//! Whether a text is likelier to be random than a name, by how many bits each would take to spell it.

/// The bits that one letter takes after another, in rows and columns from `a` to `z`. Each is -log2 of how often it
/// follows in the words of Debian 12's package names, rounded, and 9 at most.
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

/// By how many bits a name's spelling must be longer: over the whole text, or over its most random stretch.
const WHOLE_MARGIN: f32 = 10.0;
const STRETCH_MARGIN: f32 = 22.0;

pub fn is_high(text: &str) -> bool {
    let has_both_cases = text.bytes().any(|byte| byte.is_ascii_uppercase())
        && text.bytes().any(|byte| byte.is_ascii_lowercase());
    let bits_if_random = if has_both_cases { 5.5 } else { 5.0 };
    let (mut whole, mut stretch, mut previous) = (0.0, 0.0_f32, b'-');
    for byte in text.bytes() {
        let excess = bits_in_a_name(previous, byte, has_both_cases) - bits_if_random;
        (whole, stretch, previous) = (whole + excess, (stretch + excess).max(0.0), byte);
        if stretch > STRETCH_MARGIN {
            return true;
        }
    }
    whole > WHOLE_MARGIN
}

/// Names seldom switch between letters and digits, or have a capital that starts no word.
fn bits_in_a_name(previous: u8, byte: u8, has_both_cases: bool) -> f32 {
    let index = |letter: u8| usize::from(letter.to_ascii_lowercase() - b'a');
    match (previous, byte) {
        (b'0'..=b'9', b'0'..=b'9') => 3.5,
        (b'a'..=b'z' | b'A'..=b'Z', b'0'..=b'9') => 8.0,
        (_, b'0'..=b'9') => 6.0,
        _ if !byte.is_ascii_alphabetic() => 2.0,
        (b'0'..=b'9', _) => 7.0,
        _ if !previous.is_ascii_alphabetic() => 4.5,
        (b'a'..=b'z', b'A'..=b'Z') => 7.5,
        _ => {
            let inner_capital = if has_both_cases && byte.is_ascii_uppercase() {
                2.0
            } else {
                0.0
            };
            f32::from(NEXT_LETTER_BITS[index(previous)][index(byte)] - b'0') + inner_capital
        }
    }
}
