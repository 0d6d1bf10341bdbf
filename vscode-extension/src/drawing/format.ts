// Numbers and names, short enough for the panel.
const LONGEST_PLAIN_BITS = 20;
const SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹";
const NOISE = 1e-12;

function significant(value: number): string {
  const text = Math.abs(value) < 1e-3 && value !== 0 ? value.toExponential(1) : String(Number(value.toPrecision(3)));
  return text.replaceAll("-", "−");
}

/** Only what is impossible or certain is 0% or 100%. */
export function percent(probability: number): string {
  if (probability > 0.9994 && probability < 1 - NOISE) return ">99.9%";
  return `${significant(100 * probability)}%`;
}

export function decimal(value: number): string {
  return significant(withoutNoise(value));
}

export function withoutNoise(value: number): number {
  return Math.abs(value) < NOISE ? 0 : value;
}

export function complex(re: number, im: number): string {
  const negligible = 1e-6 * Math.hypot(re, im);
  if (Math.abs(im) <= negligible) return significant(re);
  if (Math.abs(re) <= negligible) return `${significant(im)}i`;
  return `${significant(re)}${im < 0 ? "−" : "+"}${significant(Math.abs(im))}i`;
}

/** As a simple fraction of π where it is one. */
export function angle(radians: number): string {
  const turns = Math.abs(radians) / Math.PI;
  const denominator = [1, 2, 3, 4, 6, 8, 16].find((each) => Math.abs(turns * each - Math.round(turns * each)) < 1e-6);
  if (!denominator) return significant(turns) === "1" ? "≈π" : `${significant(radians / Math.PI)}π`;
  const numerator = Math.round(turns * denominator);
  if (numerator === 0) return "0";
  if (denominator === 1) return "π";
  return (radians < 0 ? "−" : "") + fractionOfPi(numerator, denominator);
}

function fractionOfPi(numerator: number, denominator: number): string {
  return `${numerator === 1 ? "" : numerator}π${denominator === 1 ? "" : `/${denominator}`}`;
}

/** A gate's label gives its angles to six digits. */
export function withFractionsOfPi(label: string): string {
  return label.replace(/(?<=[(, ])(-?)(\d+\.\d+)(?=[,)])/g, (whole, sign: string, digits: string) => {
    for (const denominator of [1, 2, 3, 4, 6, 8, 16, 32, 64, 128, 256]) {
      const numerator = Math.round((Number(digits) * denominator) / Math.PI);
      if (numerator > 16 || Number(((numerator * Math.PI) / denominator).toPrecision(6)) !== Number(digits)) continue;
      return sign + fractionOfPi(numerator, denominator);
    }
    return whole;
  });
}

/**
 * Each row's bits in stretches: those that all rows share, and those that tell them apart. In a long ket, a run of
 * equal bits is written as a power.
 */
export function ketParts(rows: string[]): { text: string; isShared: boolean }[][] {
  const [first = ""] = rows;
  const marks = Array.from(first, (bit, k) => (rows.length > 1 && rows.every((row) => row[k] === bit) ? "=" : "x"));
  const stretches = [...marks.join("").matchAll(/=+|x+/g)];
  return rows.map((row) =>
    stretches.map(({ 0: stretch, index }) => {
      const bits = row.slice(index, index + stretch.length);
      const text = row.length > LONGEST_PLAIN_BITS ? bits.replace(/0{6,}|1{6,}/g, power) : bits;
      return { text, isShared: stretch.startsWith("=") };
    }),
  );
}

function power(run: string): string {
  return run.charAt(0) + String(run.length).replace(/\d/g, (digit) => SUPERSCRIPTS.charAt(Number(digit)));
}

export function shortened(text: string, longest: number): string {
  const characters = Array.from(text);
  return characters.length > longest ? `${characters.slice(0, longest - 1).join("")}…` : text;
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
