// How figures are put to the reader.
export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(100 * Math.min(Math.max(share, 0.01), 0.99))}%`;
export const sureness = (confidence) => (confidence === null ? "placed by you" : `${percent(confidence)} sure`);
export const handTitle = (hand, name) => `Hand ${hand}${name ? `: ${name}` : ""}`;
export const capitalized = (text) => text[0].toUpperCase() + text.slice(1);

// Of a log₁₀ likelihood ratio. Beyond a thousand, the figure would claim more than was ever measured.
export function odds(evidence) {
  const factor = 10 ** Math.abs(evidence);
  if (factor < 2) return "even odds";
  const amount = factor > 1000 ? "over 1,000" : Number(factor.toPrecision(factor < 10 ? 1 : 2)).toLocaleString("en");
  return `${amount} to 1 ${evidence > 0 ? "for" : "against"} the same hand`;
}
